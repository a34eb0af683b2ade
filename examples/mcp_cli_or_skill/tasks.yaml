- id: bolts
  question: Write the number of bolts in stock to count.txt, and nothing else.
  check: grep -qx 412 count.txt
  solution: echo 412 > count.txt
- id: hinges-short
  question: An order needs 50 hinges. Write how many we lack to count.txt, and nothing else.
  check: grep -qx 13 count.txt
  solution: echo 13 > count.txt
