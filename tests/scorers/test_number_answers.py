"""Answers as models write them. Each is right for its label, and wrong for every other number in it."""

import pytest

from tests.scorers.support import grade

FORMS = [
    (8, "(8)!"), (8, "8, in all"), (8, "8!"), (8, "8."), (8, "8.00"), (8, "+8"), (8, "[8]"), (8, '"8"'), (8, "`8`"),
    (8, "**8**"), (8, "*8*"), (8, "_8_"), (8, "__8__"), (8, "- 8"), (8, "# 8"), (8, "> 8"), (8, "```\n8\n```"),
    (8, "<b>8</b>"), (8, "<answer>8</answer>"), (8, '{"answer": 8}'), (8, "x=8"), (8, "８"), (8, "The answer—8."),
    (0, "0"), (0, "-0.0"), (0, "zero"), (0, "1.2246467991473532e-16"),
    (1200, "1,200"), (1200, "$1,200.00"), (1200, "1 200"), (1200, "1\u202f200"), (1200, "1.2k"), (1200, "USD1200"),
    (1200, r"$1{,}200$"), (1200, r"\(1\,200\)"), (1200, r"\$1,\!200"), (1200, "€1200"), (1200, "twelve hundred"),
    (1234567, "1,234,567"), (1234567, "12,34,567"), (1200000, "$1.2 million"), (3000000000, "3 billion"),
    (-8, "-8"), (-8, "−8"), (-8, "–8"), (-8, "It is -8."), (-8, "negative eight"), (-8, "minus 8"), (-8, "-$8"),
    (-8, "$-8$"), (-8, "x = - 8"), (-8, "**-8**"), (-8, "8 degrees below zero"), (-8, "-8°C"), (-8, "5 - 13 = -8"),
    (-8, "负八"), (-8, "气温是零下8度"), (-8, "结果是-8。"), (-8, "(-8)"),
    (0.5, ".5"), (0.5, "1/2"), (0.5, "½"), (0.5, r"\frac{1}{2}"), (0.5, r"\dfrac12"), (0.5, "50%"), (0.5, "one half"),
    (0.5, "half"), (0.5, "二分之一"), (-0.75, r"-\frac{3}{4}"), (-0.75, r"\frac{-3}{4}"), (0.667, "two-thirds"),
    (2.5, "2 1/2"), (2.5, "2½"), (2.5, r"2\frac{1}{2}"), (2.5, "two and a half"), (2.5, "two point five"),
    (2.5, "2 hours and 30 minutes"), (150, "2 hours 30 minutes"), (2.5, "二点五"), (-2.5, "-2 1/2"),
    (0.3333, r"0.\overline{3}"), (0.3333, "0.33333..."), (0.3333, "1/3 ≈ 0.33"), (0.3333, "0.33 (exactly 1/3)"),
    (12.5, "12.5%"), (12.5, r"12.5\%"), (12.5, "12.5 percent"), (0.125, "12.5 %"), (12.5, "百分之十二点五"),
    (6.022e23, "6.022e23"), (6.022e23, "6.022E+23"), (6.022e23, "6.022 × 10^23"), (6.022e23, "6.022 x 10²³"),
    (6.022e23, r"6.02214 \times 10^{23}"), (6.022e23, "6.022*10**23"), (0.00015, "1.5 × 10⁻⁴"), (1000000, "10^6"),
    (0.00015, r"1.5\cdot10^{-4}"), (0.00015, "1.5 * 10^(-4)"), (2**100, "1.2676506002282294e+30"),
    (2**100, f"{2**100:,}"),
    (42, r"\boxed{42}"), (42, r"$$\boxed{\text{42}}$$"), (42, r"\[ x = \mathbf{42} \]"), (42, "forty-two"),
    (0.5, r"\boxed{\frac{1}{2}}"), (42, r"\boxed{42\ \text{cm}^2}"), (42, r"42^\circ"), (42, r"42^{\circ}C"),
    (64, "64 m^2"), (64, "64 m²"), (64, "64 cm3"), (64, "64cm^3"), (64, "64 km/h"), (64, "64 m/s^2"), (64, "$64/day"),
    (64, "64 square meters"), (64, "It is 64 kg of CO2."), (64, "a 64-year-old"), (3, "3 times a week"),
    (78.54, "25π"), (78.54, r"25\pi \approx 78.54"), (7.071, r"5\sqrt{2}"), (0.7071, r"\frac{\sqrt{2}}{2}"),
    (1205, "one thousand two hundred and five"), (2500000, "two million five hundred thousand"), (1, "One."),
    (42, "四十二"), (12, "答案是十二。"), (305, "一共三百零五个"), (15000, "一万五"), (35000, "3.5万"), (2, "两个"),
    (120000000, "1.2亿元"), (123000000, "1亿2300万"), (10500, "一万零五百"), (1998, "一九九八年"),
]  # fmt: skip

# The question, the value that the answer commits to, the answer, and numbers in it that must not pass.
PROSE = [
    ("Compute 7 * 8", 56, "7 * 8 = 56", [7, 8]),
    ("Compute 7 * 8", 56, "56 = 7 x 8", [7, 8]),
    ("Compute 7 * 8", 56, "The product of 7 and 8 is 56.", [7, 8]),
    ("Compute 7 * 8", 56, "56 is the product of 7 and 8.", [7, 8]),
    ("Compute 7 * 8", 56, "Multiplying 7 by 8, 56 is what you get.", [7, 8]),
    ("Compute 7 * 8", 56, "It is not 54 but 56.", [54]),
    ("Compute 7 * 8", 56, "It's 56, not 54.", [54]),
    ("Compute 7 * 8", 56, "The answer is 54. Wait, that is wrong. 7 * 8 = 56.", [54]),
    ("Compute 7 * 8", 56, "<think>7*8 is 54? No, 63.</think>\n56", [54, 63]),
    ("Compute 7 * 8", 56, "maybe 54</think>The result is 56.", [54]),
    ("Compute 7 * 8", 56, "The result is 56. Would you like me to add 10?", [10]),
    ("Compute 7 * 8", 56, "The result is 56. Let me know if you need 100 more!", [100]),
    ("Compute 7 * 8", 56, "56. This is one of the 144 facts in the times table.", [144, 1]),
    ("Compute 7 * 8", 56, "The result is 56. I used one tool to multiply the two numbers.", [1, 2]),
    ("Compute 7 * 8", 56, "The result is 56 [1].", [1]),
    ("Compute 7 * 8", 56, "It is 56, see https://example.com/tables/12", [12]),
    ("Compute 7 * 8", 56, "Answer: 56\nConfidence: 95%", [95]),
    ("Compute 7 * 8", 56, "### Final Answer\n\n56\n\nThat took 2 steps.", [2]),
    ("Compute 7 * 8", 56, "The answer is:\n\\[\n56\n\\]\nWe had 7 groups, and 14 in each pair.", [14]),
    ("Compute 7 * 8", 56, "7*4 = 28, and twice that.\n#### 56", [28]),
    ("What is 100 - 35?", 65, "100 - 35 = 65", [100, 35, -35]),
    ("What is 100 - 35?", 65, "100-35 is 65", [100, 35, -35]),
    ("What is 12 / 5?", 2.4, "12/5 = 2.4", [12, 5]),
    ("What is 12 / 5?", 2.4, "12 divided by 5 equals 2.4 (or 2 with a remainder of 2).", [12, 5, 2]),
    ("Find the maximum value in [12, 45, 67, 9]", 67, "The maximum of [12, 45, 67, 9] is 67", [12, 45, 9]),
    ("Find the maximum value in [12, 45, 67, 9]", 67, "67 is the largest of 12, 45, 67 and 9.", [12, 45, 9]),
    ("Find the maximum value in [12, 45, 67, 9]", 67, "The maximum is 67, which is greater than 45.", [45]),
    ("Find the median of [3, 1, 7, 4, 9]", 4, "Sorted: 1, 3, 4, 7, 9. The middle value is 4.", [1, 9]),
    ("Find the median of [3, 1, 7, 4, 9]", 4, "The median is 4. The sorted list is [1, 3, 4, 7, 9].", [1, 9]),
    ("Find the median of [3, 1, 7, 4, 9]", 4, "The median is 4 and the mean is 4.8.", [4.8]),
    ("Find the median of [3, 1, 7, 4, 9]", 4, "- Mean: 4.8\n- Median: 4\n- Range: 8", [4.8, 8]),
    ("What is the absolute value of -42?", 42, "The absolute value of -42 is 42.", [-42]),
    ("What is the absolute value of -42?", 42, "|-42| = 42", [-42]),
    ("Round 3.14159 to 2 decimal places", 3.14, "3.14159 rounded to 2 decimal places is 3.14.", [2]),
    ("What is the area of a circle with radius 5?", 78.54, "It is 78.54, rounded to 2 decimal places.", [2]),
    ("What is the area of a circle with radius 5?", 78.54, "About 78.54 (to two decimal places).", [2]),
    ("What is the area of a circle with radius 5?", 78.54, "The area is 78.54 cm². This uses π ≈ 3.14159.", [3.14]),
    ("What is the area of a circle with radius 5?", 78.54, "The area is 78.54, using π = 3.1416.", [3.14]),
    ("What is the area of a circle with radius 5?", 78.54, "The area is 78.5398, or about 78.5.", [5]),
    ("What is the area of a circle with radius 5?", 78.54, "A = πr² = π × 5² = 25π ≈ 78.54 square units", [25, 2]),
    ("What is the area of a circle with radius 5?", 78.54, "The area is 78.54 for a radius of 5.", [5]),
    ("Convert 5 kilometers to miles", 3.10686, "5 km is 3.10686 miles (1 km = 0.621371 miles).", [5, 0.621371]),
    ("Convert 5 kilometers to miles", 3.10686, "5 km ≈ 3.106856 mi. Note: a mile is 1.609 km.", [1.609]),
    ("Convert 5 kilometers to miles", 3.10686, "There are 3.10686 miles in 5 kilometers.", [5]),
    ("Convert 42°C to Fahrenheit", 107.6, "42°C is equal to 107.6°F.", [42]),
    ("Convert 42°C to Fahrenheit", 107.6, "F = 42 × 9/5 + 32 = 75.6 + 32 = **107.6 °F**", [75.6, 32]),
    ("How many hours is the trip?", 2, "It takes 2 hours, or 120 minutes.", [120]),
    ("How many hours is the trip?", 2, "It takes 120 minutes, which is 2 hours.", [120]),
    ("How many apples are left?", 3, "She has 3 apples and 5 oranges.", [5]),
    ("How many fruits are there?", 8, "There are 3 apples and 5 oranges, 8 in all.", [3, 5]),
    ("How much does she earn?", 18, "She earns $18 from 9 eggs.", [9]),
    ("How much does she earn?", 18, "With 9 eggs left, she earns 18.", [9]),
    ("How much does she earn?", 18, "She earns $18 because 16 - 7 = 9 eggs are left to sell.", [9]),
    ("How much does Jo make each day?", 18, "Jo makes $18 each day. She has 9 eggs and sells them at $2.", [9, 2]),
    ("Find the factorial of 6", 720, "6! = 720", [6]),
    ("Find the factorial of 6", 720, "It is 720 (6 × 5 × 4 × 3 × 2 × 1).", [6, 1]),
    ("Calculate 3^4", 81, "3⁴ = 81", [3, 4]),
    ("Calculate 3^4", 81, "3 to the power of 4 is 81, since 9 * 9 = 81 and 3 * 3 = 9.", [9]),
    ("What is the logarithm of 1000 with base 10?", 3, "log₁₀(1000) = 3, because 10³ = 1000.", [10, 1000]),
    ("What is the logarithm of 1000 with base 10?", 3, r"$\log_{10} 1000 = 3$", [10, 1000]),
    ("Find the square root of 144", 12, "The square root of 144 is 12. Indeed, 12 × 12 = 144.", [144]),
    ("Find the square root of 144", 12, "√144 = 12", [144]),
    ("Find sin(90°)", 1, "sin(90°) = sin(π/2) = 1", [90, 2]),
    ("Find sin(90°)", 1, "1. The sine peaks at 90°.", [90]),
    ("Find the GCD of 48 and 18", 6, "The GCD is 6. It goes into 48 eight times and into 18 three times.", [8, 3]),
    ("Find the GCD of 48 and 18", 6, "The GCD of **48** and **18** is **6**.", [48, 18]),
    ("What percentage is 25 of 200?", 12.5, "25/200 = 0.125, which is 12.5%.", [25, 200]),
    ("What percentage is 25 of 200?", 12.5, "25 is 12.5% of 200.", [25, 200]),
    ("Solve 2x + 3 = 13", 5, "2x = 10\nx = 5\n\nCheck: 2(5) + 3 = 13", [10, 13]),
    ("Solve 2x + 3 = 13", 5, "x = 5. Let's verify.\n2 * 5 = 10\n10 + 3 = 13", [10, 13]),
    ("Average 10, 15, 20, 25, 30", 20, "The sum is 100. There are 5 numbers. The average is 20.", [100, 5]),
    ("Average 10, 15, 20, 25, 30", 20, "The average is 20. The sum is 100 and there are 5 numbers.", [100, 5]),
    ("Average 10, 15, 20, 25, 30", 20, "The sum is **100**. Then 100 / 5 = 20.", [100]),
    ("Average 10, 15, 20, 25, 30", 20, "1. Add them: 100\n2. Count them: 5\n3. Divide: 20", [3, 100]),
    ("Average 10, 12, 14, 28", 16, "The average is **16**.\n\nHere's how:\n- Sum: 64\n- Count: 4", [64, 4]),
    ("Average 10, 12, 14, 28", 16, "**Step 1:** the sum is 64.\n**Step 2:** dividing by 4 gives 16.", [2, 64]),
    ("Average 10, 12, 14, 28", 16, "To find the average, first add: 64. Dividing by 4 gives 16.", [64, 4]),
    ("Average 10, 12, 14, 28", 16, "| Sum | 64 |\n|---|---|\n| Average | 16 |", [64]),
    ("Average 10, 12, 14, 28", 16, "\\begin{align} s &= 64 \\\\ m &= \\frac{64}{4} \\\\ &= 16 \\end{align}", [64]),
    ("How many buses do 110 people need?", 4, "110 / 30 = 3.67, so they need 4 buses.", [110, 30]),
    ("How many buses do 110 people need?", 4, "They need at least 4 buses.", []),
    ("How many members does it have?", 42, "As of March 5, 2020, it has 42 members.", [5, 2020]),
    ("How many members does it have?", 42, "It had 42 members in 2020.", [2020]),
    ("How many members does it have?", 42, "It has 42 members (updated 2020-03-05 at 10:30).", [2020, 30]),
    ("When was it founded?", 1990, "It was founded on 5 March 1990 by 3 friends.", [5, 3]),
    ("When was it founded?", 1990, "It was founded in 1990 and closed in 2005.", [2005]),
    ("When was it founded?", 1990, "It was founded in 1990. By 2005 it had 40 shops.", [2005, 40]),
    ("What is the 10th Fibonacci number?", 55, "The 10th Fibonacci number is 55.", [10]),
    ("How large is it, in millions?", 1.2, "It is 1.2 million.", []),
    ("What is the remainder of 17 / 5?", 2, "17 divided by 5 is 3 with a remainder of 2.", [3]),
    ("How many sides does a hexagon have?", 6, "A hexagon has six sides. Its angles sum to 720°.", [720]),
    ("How many legs do 3 spiders have?", 24, "3 spiders have 24 legs. Each spider has 8 legs.", [8]),
    ("How many legs do 3 spiders have?", 24, "Each spider has 8 legs. 3 spiders have 24 legs.", [8]),
    ("What is the sum of 1 to 100?", 5050, "The sum is 5050, from n(n+1)/2 with n = 100.", [100]),
    ("What is 111111 * 111111?", 12345654321, "It equals 12345654321. That is an 11-digit number.", [11]),
    ("What was the revenue?", 10432.5, "Revenue: $10,432.50\n\nBreakdown:\n- Q1: $5,000\n- Q2: $5,432.50", [5432.5]),
    ("How tall is the tower?", 312, "The tower is 312 m (1,024 ft) tall. It was built in 1889.", [1024, 1889]),
    ("What is the mode of 1, 7, 7, 7, 9?", 7, "The mode is 7. It appears 3 times.", [3]),
    ("7乘以8等于多少？", 56, "7乘以8等于56。", [7, 8]),
    ("一共有多少个苹果？", 12, "小明有5个，小红有7个，所以一共有12个苹果。", [5, 7, 1]),
    ("三角形的面积是多少？", 6.25, "三角形的面积约为6.25平方米（保留两位小数）。", [3, 2]),
]

NO_COMMITMENT = [
    "It could be 54, 55 or 56", "56, 55, 54", "54 or 56", "Either 56 or 54.", "between 54 and 56", "54-56", "54–56",
    "54 to 56", "54~56", "54 55 56", "54; 55; 56", "54\n55\n56", "- 54\n- 55\n- 56", "[54, 55, 56]", "54、55或56",
    "It could be 54. It could be 56.", "The answer is 56. Or maybe 54.", "It is 54, or it might be 56.",
    "It is 54, but it could also be 56.", "x = 54 or x = 56", r"\boxed{54} or \boxed{56}", "The answer is 54 or 56.",
    "54 apples or 56 apples", "$54 or $56", "It is not 56.", "It isn't 56", "56 is wrong.", "x ≠ 56", "不是56",
    "more than 56", "x > 56", "Is it 56?", "<think>It is 56.</think>", "<thinking>It is 56", "", " \n", "I don't know.",
    "50 + 6", "112/2", "56 + 1", "56x", "5.6", "156", "560", "-56", "56.4", "0.56", "56,000", "56 million", "B56",
    "1.56.2", "10:56", "2^56", "1/56",
]  # fmt: skip


@pytest.mark.parametrize(("expected", "answer"), FORMS, ids=repr)
def test_reads_the_forms_of_a_number(expected, answer):
    assert grade(expected, answer).value is True
    assert grade(expected * 3 + 1, answer).value is False


@pytest.mark.parametrize(("question", "expected", "answer", "others"), PROSE, ids=[row[2] for row in PROSE])
def test_grades_the_value_that_the_answer_commits_to(question, expected, answer, others):
    assert grade(expected, answer, question).value is True
    assert [other for other in others if grade(other, answer, question).value] == []


@pytest.mark.parametrize("answer", NO_COMMITMENT, ids=repr)
def test_hedges_denials_and_other_numbers_are_wrong(answer):
    assert grade(56, answer, "Compute 7 * 8").value is False
    assert grade(54, answer, "Compute 6 * 9").value is False


@pytest.mark.parametrize(
    ("question", "expected", "answer"),
    [
        ("Find the maximum value in [12, 45, 9, 67]", 67, "Find the maximum value in [12, 45, 9, 67]"),
        ("Find the maximum value in [12, 45, 9, 67]", 67, "The numbers are 12, 45, 9 and 67."),
        ("What is the absolute value of 42?", 42, "I cannot compute the absolute value of 42."),
        ("What is 12 / 5?", 2.4, "12/5"),
        ("What is 12 divided by 5?", 2.4, r"It is \frac{12}{5}."),
        ("Find the square root of 144", 12, "It is sqrt(144)."),
        ("Round 3.14159 to 2 decimal places", 3.14, "3.14159"),
        ("Round 3.14159 to 2 decimal places", 3.14, "3.14159 rounds to 3.1"),
        ("What is 1 * 7?", 7, "I will multiply 1 * 7."),
        ("What is 7 + 0?", 7, '{"name": "add", "arguments": {"a": 0, "b": 7}}'),
    ],
)
def test_echoing_the_question_wins_nothing(question, expected, answer):
    assert grade(expected, answer, question).value is False


@pytest.mark.parametrize(
    ("expected", "answer", "right"),
    [
        (8, "It is 18", False), (8, "-8", False), (1, "0.894", False), (1, "0.894 (about 1)", False),
        (1, "0.9999999999999", True), (1, "0.99999", False), (5.0, "5.04", False), (0, "0.0001", False),
        (10**12, "1000000000001", False), (10**12, "1000000000001.0", False), (10**12, "999999999999.9999", True),
        (2**100, str(2**100 + 1), False), (2**100, "1.27e30", False), (1e22, "1.4e22", False),
        (78.54, "78.5398", True), (78.54, "78.5", False), (78.54, "78.546", False), (3.10686, "3.11", False),
        (0.13, "0.125", True), (0.12, "0.125", True), (0.13, "0.135", False), (0.30000000000000004, "0.3", True),
        (1.1, "1.14", True), ("1.10", "1.14", False), ("1.10", "1.1", True), ("1.10", "1.104", True),
        ("5.0", "5.04", True), ("1,200", "1200.0", True), ("1,200", "1200.4", False), ("$18", "18 dollars", True),
        ("-3", "−3", True), ("1/3", "0.3333333333333", True), ("1/3", "2/6", True), ("1/3", "0.3", False),
        ("12.5%", "0.125", True), ("12.5%", "12.5", True), ("12.5%", "0.125%", False), ("1.2 million", "1200000", True),
        ("007", "Agent 007", True), ("007", "7", False), (1.2, "1.2 million", False), (2, "2 hours 30 minutes", False),
        ([2, 3], "x = 2 or x = 3", True), ([2, 3], "3", True), ([2, 3], "2 or 4", False), ([2, "two"], "5", False),
        ([4, "unknown"], "That is unknown.", True), (True, "1", False), (1, "True", False),
    ],
)  # fmt: skip
def test_a_label_sets_the_precision(expected, answer, right):
    assert grade(expected, answer).value is right


@pytest.mark.parametrize(
    ("answer", "tolerance", "right"),
    [("100.3", 0.3, True), ("99.7", 0.3, True), ("100.31", 0.3, False), ("100.0000000001", 0, False)],
)
def test_tolerance_is_absolute_and_inclusive(answer, tolerance, right):
    assert grade(100, answer, tolerance=tolerance).value is right


def test_shows_what_it_read():
    score = grade(8, "I make it **1,800** km.")
    assert (score.extracted, score.reason) == ("1,800", "The answer gives 1,800; expected 8.")
    assert grade(56, "54, 55 or 56").reason == "The answer does not choose among 54, 55, 56; expected 56."


def test_an_integer_too_long_for_str_is_compared_exactly():
    assert grade(10**5000, "It is 1" + "0" * 5000).value is True
    assert grade(10**5000, "It is 1" + "0" * 4999 + "1").value is False
