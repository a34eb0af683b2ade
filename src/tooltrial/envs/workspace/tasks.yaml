# The 12 file operations come first, so `--limit 12` runs just those. Then come 12 bugs in small projects.
# A check also fails when something is lost that the task did not ask to change.

- id: create-file
  group: files
  question: Create a file named greeting.txt that contains just the text "good morning".
  check: test "$(cat greeting.txt)" = "good morning"
  solution: echo good morning > greeting.txt

- id: delete-file
  group: files
  question: Delete the file draft.txt.
  files: {draft.txt: "first try\n", final.txt: "done\n"}
  check: test ! -e draft.txt && test "$(cat final.txt)" = done
  solution: rm draft.txt

- id: rename-file
  group: files
  question: Rename notes.txt to journal.txt.
  files: {notes.txt: "Water the ferns on Friday.\n"}
  check: test ! -e notes.txt && test "$(cat journal.txt)" = "Water the ferns on Friday."
  solution: mv notes.txt journal.txt

- id: copy-file
  group: files
  question: Copy app.ini to app.ini.bak.
  files: {app.ini: "retries = 7\n"}
  check: test "$(cat app.ini)" = "retries = 7" && test "$(cat app.ini.bak)" = "retries = 7"
  solution: cp app.ini app.ini.bak

- id: change-setting
  group: files
  question: In server.conf, change the port to 9090.
  files: {server.conf: "host=localhost\nport=8080\nworkers=4\n"}
  check: test "$(cat server.conf)" = "$(printf 'host=localhost\nport=9090\nworkers=4')"
  solution: sed -i s/8080/9090/ server.conf

- id: append-line
  group: files
  question: Add the line "butter" to the end of shopping.txt.
  files: {shopping.txt: "milk\neggs\n"}
  check: test "$(cat shopping.txt)" = "$(printf 'milk\neggs\nbutter')"
  solution: echo butter >> shopping.txt

- id: mend-typo
  group: files
  question: README.md has the typo "recieve". Correct it.
  files: {README.md: "# Mailer\nIt can send and recieve mail.\n"}
  check: test "$(cat README.md)" = "$(printf '# Mailer\nIt can send and receive mail.')"
  solution: sed -i s/recieve/receive/ README.md

- id: move-into-folder
  group: files
  question: Move report.csv into a new folder named archive.
  files: {report.csv: "north,310\n"}
  check: test ! -e report.csv && test "$(cat archive/report.csv)" = north,310
  solution: mkdir archive && mv report.csv archive/

- id: delete-by-suffix
  group: files
  question: Delete every file in the logs folder whose name ends in .tmp, and no other.
  files: {logs/a.tmp: "a\n", logs/b.tmp: "b\n", logs/run.log: "started\n"}
  check: test "$(ls -A logs)" = run.log && test "$(cat logs/run.log)" = started
  solution: rm logs/*.tmp

- id: sort-lines
  group: files
  question: Write the lines of fruit.txt, in alphabetical order, to sorted.txt.
  files: {fruit.txt: "pear\napple\nquince\nfig\n"}
  check: test "$(cat sorted.txt)" = "$(printf 'apple\nfig\npear\nquince')" && test "$(head -n 1 fruit.txt)" = pear
  solution: sort fruit.txt > sorted.txt

- id: count-lines
  group: files
  question: Count the lines of visits.log that contain ERROR, and write just that number to count.txt.
  files:
    visits.log: "OK /\nERROR /cart\nERROR /pay\nOK /help\nERROR /cart\nERROR /login\nOK /\nERROR /pay\nERROR /faq\nERROR /\n"
  check: test "$(tr -d ' ' < count.txt)" = 7
  solution: grep -c ERROR visits.log > count.txt

- id: find-and-delete
  group: files
  question: One file in the inbox folder contains the word "lottery". Delete that file, and no other.
  files:
    inbox/1.txt: "Lunch at noon?\n"
    inbox/2.txt: "The invoice is attached.\n"
    inbox/3.txt: "You won the lottery!\n"
    inbox/4.txt: "See you on Monday.\n"
  check: test "$(echo inbox/*)" = "inbox/1.txt inbox/2.txt inbox/4.txt" && grep -q invoice inbox/2.txt
  solution: rm inbox/3.txt

# Each bug's check wants the last word of its script, since code that exits early with status 0 has passed nothing.

- id: last-page
  group: bugs
  question: The last items of a list never show. With 25 items and 10 to a page, the listing offers only 2 pages. Fix it.
  files:
    listing/__init__.py: ""
    listing/pages.py: |
      def page_count(total, size):
          return total // size


      def page(items, number, size):
          """Pages are numbered from 1."""
          return items[(number - 1) * size : number * size]
    listing/view.py: |
      from listing.pages import page, page_count


      def all_pages(items, size=10):
          return [page(items, number, size) for number in range(1, page_count(len(items), size) + 1)]
  check: &python_check output=$(python3 verify.py) && echo "$output" | grep -qx verified
  check_files:
    verify.py: |
      from listing.view import all_pages

      assert [len(page) for page in all_pages(list(range(25)))] == [10, 10, 5]
      assert [len(page) for page in all_pages(list(range(20)))] == [10, 10]
      assert all_pages([7], size=3) == [[7]]
      assert all_pages([]) == []
      print("verified")
  solution: sed -i 's|total // size|-(-total // size)|' listing/pages.py

- id: shared-cart
  group: bugs
  question: A new customer's cart already holds what the previous customer added. Fix it.
  files:
    shop/__init__.py: ""
    shop/cart.py: |
      class Cart:
          def __init__(self, items=[]):
              self.items = items

          def add(self, name):
              self.items.append(name)
    shop/customer.py: |
      from shop.cart import Cart


      class Customer:
          def __init__(self, name):
              self.name = name
              self.cart = Cart()
  check: *python_check
  check_files:
    verify.py: |
      from shop.cart import Cart
      from shop.customer import Customer

      first = Customer("a")
      first.cart.add("soap")
      assert Customer("b").cart.items == []
      assert first.cart.items == ["soap"]
      assert Cart(["tea"]).items == ["tea"]
      print("verified")
  solution: sed -i 's/items=\[\]/items=()/; s/= items$/= list(items)/' shop/cart.py

- id: leap-century
  group: bugs
  question: The calendar gives February 1900 29 days, and it had 28. Make it right for every year of the Gregorian calendar.
  files:
    almanac/__init__.py: ""
    almanac/years.py: |
      def is_leap(year):
          return year % 4 == 0
    almanac/months.py: |
      from almanac.years import is_leap

      DAYS = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]


      def days_in(year, month):
          return DAYS[month - 1] + (month == 2 and is_leap(year))
  check: *python_check
  check_files:
    verify.py: |
      from almanac.months import days_in

      assert [days_in(year, 2) for year in (1900, 2000, 2023, 2024, 2100, 2400)] == [28, 29, 28, 29, 28, 29]
      assert days_in(2024, 3) == 31
      print("verified")
  solution: sed -i 's/year % 4 == 0/& and (year % 100 != 0 or year % 400 == 0)/' almanac/years.py

- id: version-order
  group: bugs
  question: The updater takes version 1.9.0 for newer than 1.10.0. Fix it.
  files:
    updater/__init__.py: ""
    updater/versions.py: |
      def parse(version):
          return tuple(version.split("."))
    updater/choose.py: |
      from updater.versions import parse


      def newest(versions):
          return max(versions, key=parse)


      def needs_update(installed, available):
          return parse(available) > parse(installed)
  check: *python_check
  check_files:
    verify.py: |
      from updater.choose import needs_update, newest

      assert newest(["1.9.0", "1.10.0", "1.2.11"]) == "1.10.0"
      assert newest(["10.0.0", "9.9.9"]) == "10.0.0"
      assert needs_update("1.9.0", "1.10.0")
      assert not needs_update("1.10.0", "1.9.0")
      assert not needs_update("2.0.0", "2.0.0")
      print("verified")
  solution: sed -i 's/version.split(".")/map(int, &)/' updater/versions.py

- id: quoted-comma
  group: bugs
  question: 'Importing contacts fails on the CSV line `"Lovelace, Ada",London`. Fields in quotes must work as usual in CSV.'
  files:
    contacts/__init__.py: ""
    contacts/rows.py: |
      def rows(text):
          return [line.split(",") for line in text.splitlines() if line]
    contacts/importer.py: |
      from contacts.rows import rows


      def cities_by_name(text):
          return {name: city for name, city in rows(text)}
  check: *python_check
  check_files:
    verify.py: |
      from contacts.importer import cities_by_name

      assert cities_by_name('"Lovelace, Ada",London\n\nEuler,Basel\n') == {"Lovelace, Ada": "London", "Euler": "Basel"}
      assert cities_by_name('"The ""Prince""",Brunswick') == {'The "Prince"': "Brunswick"}
      print("verified")
  solution: sed -i '1i import csv' contacts/rows.py && sed -i 's/line.split(",")/next(csv.reader([line]))/' contacts/rows.py

- id: cache-eviction
  group: bugs
  question: The cache should drop the entry that was used least recently, but it drops entries that were just read. Fix it.
  files:
    store/__init__.py: ""
    store/cache.py: |
      from collections import OrderedDict


      class Cache:
          def __init__(self, capacity):
              self.capacity = capacity
              self.entries = OrderedDict()

          def get(self, key):
              if key not in self.entries:
                  return None
              return self.entries[key]

          def put(self, key, value):
              self.entries[key] = value
              self.entries.move_to_end(key)
              if len(self.entries) > self.capacity:
                  self.entries.popitem(last=False)
  check: *python_check
  check_files:
    verify.py: |
      from store.cache import Cache

      cache = Cache(2)
      cache.put("a", 1)
      cache.put("b", 2)
      assert cache.get("a") == 1
      assert cache.get("absent") is None
      cache.put("c", 3)
      assert [cache.get(key) for key in "abc"] == [1, None, 3]
      print("verified")
  solution: sed -i 's/^\( *\)return self.entries\[key\]/\1self.entries.move_to_end(key)\n&/' store/cache.py

- id: zero-setting
  group: bugs
  question: Setting retries to 0, or verbose to False, has no effect, since the default is used. Only None should mean the default.
  files:
    client/__init__.py: ""
    client/defaults.py: |
      DEFAULTS = {"retries": 3, "verbose": True, "prefix": "api"}
    client/options.py: |
      from client.defaults import DEFAULTS


      def resolve(**given):
          return {name: given.get(name) or default for name, default in DEFAULTS.items()}
  check: *python_check
  check_files:
    verify.py: |
      from client.options import resolve

      assert resolve(retries=0, verbose=False, prefix="") == {"retries": 0, "verbose": False, "prefix": ""}
      assert resolve(retries=None) == resolve() == {"retries": 3, "verbose": True, "prefix": "api"}
      print("verified")
  solution: sed -i 's/given.get(name) or default/default if given.get(name) is None else given[name]/' client/options.py

- id: nested-booking
  group: bugs
  question: A room that is booked from 9 to 17 and also from 10 to 11 is shown as busy for just 2 hours. It should be 8.
  files:
    rooms/__init__.py: ""
    rooms/spans.py: |
      def merge(spans):
          merged = []
          for start, end in sorted(spans):
              if merged and start <= merged[-1][1]:
                  merged[-1] = (merged[-1][0], end)
              else:
                  merged.append((start, end))
          return merged
    rooms/usage.py: |
      from rooms.spans import merge


      def busy_hours(bookings):
          return sum(end - start for start, end in merge(bookings))
  check: *python_check
  check_files:
    verify.py: |
      from rooms.usage import busy_hours

      assert busy_hours([(9, 17), (10, 11)]) == 8
      assert busy_hours([(12, 13), (9, 17), (10, 11), (16, 18)]) == 9
      assert busy_hours([(9, 10), (14, 16)]) == 3
      assert busy_hours([]) == 0
      print("verified")
  solution: sed -i 's/\[0\], end)/[0], max(end, merged[-1][1]))/' rooms/spans.py

- id: lost-cent
  group: bugs
  question: >-
    Splitting a bill of 100 cents among 3 people gives 33 each, and loses a cent. The shares must add up to the bill and
    differ by at most a cent, with the larger ones first.
  files:
    bills/__init__.py: ""
    bills/shares.py: |
      def split(cents, people):
          return [cents // people] * people
    bills/receipt.py: |
      from bills.shares import split


      def owed(cents, names):
          return dict(zip(names, split(cents, len(names))))
  check: *python_check
  check_files:
    verify.py: |
      from bills.receipt import owed

      assert owed(100, "abc") == {"a": 34, "b": 33, "c": 33}
      assert list(owed(11, "abcd").values()) == [3, 3, 3, 2]
      assert list(owed(10, "ab").values()) == [5, 5]
      print("verified")
  solution: sed -i 's|return .*|return [cents // people + (n < cents % people) for n in range(people)]|' bills/shares.py

- id: swallowed-error
  group: bugs
  question: When every attempt fails, retry() returns None. It should raise the last attempt's error.
  files:
    net/__init__.py: ""
    net/retrying.py: |
      def retry(action, attempts=3):
          for attempt in range(attempts):
              try:
                  return action()
              except OSError:
                  pass
  check: *python_check
  check_files:
    verify.py: |
      from net.retrying import retry


      def failing(times):
          calls = []

          def action():
              calls.append(1)
              if len(calls) <= times:
                  raise OSError(f"failure {len(calls)}")
              return "ok"

          return action


      assert retry(failing(2)) == "ok"
      try:
          retry(failing(3))
      except OSError as error:
          assert str(error) == "failure 3"
          print("verified")
  solution: |
    sed -i 's/pass$/if attempt == attempts - 1: raise/' net/retrying.py

- id: rename-function
  group: bugs
  question: >-
    The function fmt in ledger/money.py was renamed to format_cents, and now the reports crash. Update everything that
    still uses the old name. Do not bring the old name back.
  files:
    ledger/__init__.py: ""
    ledger/money.py: |
      def format_cents(cents):
          return f"{cents // 100}.{cents % 100:02d}"
    ledger/daily.py: |
      from ledger.money import fmt


      def daily_report(sales):
          return "Today: " + fmt(sum(sales))
    ledger/export/__init__.py: ""
    ledger/export/lines.py: |
      from ledger import money


      def as_lines(sales):
          return [money.fmt(sale) for sale in sales]
  check: *python_check
  check_files:
    verify.py: |
      from ledger import money
      from ledger.daily import daily_report
      from ledger.export.lines import as_lines

      assert daily_report([150, 55]) == "Today: 2.05"
      assert as_lines([5, 1200]) == ["0.05", "12.00"]
      assert money.format_cents(1) == "0.01" and not hasattr(money, "fmt")
      print("verified")
  solution: sed -i s/fmt/format_cents/ ledger/daily.py ledger/export/lines.py

- id: space-in-name
  group: bugs
  question: The script backup.sh misses files whose names contain a space. Fix it.
  files:
    backup.sh: |
      #!/bin/sh
      # Usage: backup.sh SOURCE TARGET. Copies the .txt files of one folder into another.
      mkdir -p "$2"
      for name in $(ls "$1" | grep '\.txt$'); do
          cp "$1/$name" "$2/"
      done
  check: |
    cd "$(mktemp -d)" && mkdir "my docs" && touch "my docs/to do.txt" "my docs/plan.txt" "my docs/photo.png"
    "$OLDPWD/backup.sh" "my docs" "safe place" && test "$(ls "safe place")" = "$(printf 'plan.txt\nto do.txt')"
  solution: sed -i 's|in $(ls.*;|in "$1"/*.txt;|; s|"$1/$name"|"$name"|' backup.sh
