import pytest

from tests.scorers.support import grade

RIGHT = [
    ("Paris", "paris"), ("Paris", "The capital is **Paris**."), ("Paris", "Paris, France"), ("Paris", "Paris's"),
    ("Paris", "It is not Lyon but Paris."), ("Paris", "Paris, not Lyon."), ("Paris", r"\boxed{\text{Paris}}"),
    ("Paris", "Lyon is large. Final answer: Paris"), ("Paris", "I am not sure, but I think it is Paris."),
    ("Paris", "Paris. Other large cities are Lyon, Lille and Nice."), ("Paris", "No, it is Paris."),
    ("Paris", "The answer is based on the atlas. The capital is Paris."), ("Paris", "Well, Paris, of course."),
    ("São Paulo", "Sao Paulo"), ("The Beatles", "beatles"), ("e-mail address", "an email address"),
    ("U.S.", "the US"), ("AT&T", "AT & T"), ("St. Louis", "Saint Louis"), ("C++", "It is C++."), ("Москва", "москва"),
    ("5 km", "five kilometres"), ("5 km", "5"), ("1,200 people", "1200 people"), ("3rd floor", "the third floor"),
    ("March 5, 1990", "on 5 March 1990"), ("1990-03-05", "Mar. 5th, 1990"), ("March 5, 1990", "3/5/1990"),
    ("1990年3月5日", "March 5, 1990"), ("March 1990", "5 March 1990"), ("3:30", "at 3:30"), ("1.2.3", "v1.2.3"),
    ("in an explosion", "An explosion."), ("gold (Au)", "Gold"), ("President Ada Finch", "Ada Finch"),
    ("Ann and Bob", "Bob and Ann"), ("B", "(B)"), ("A", "The answer is A."), ("B", "b"), ("+", "It is +"),
    ("北京", "中国的首都是北京。"), ("北京", "不是上海，而是北京。"), ("三天", "需要3天"), ("张三", "是张三十年前写的"),
    ("ＡＢＣ公司", "abc公司"), (["Mumbai", "Bombay"], "Mumbai or Bombay"), (["Ann", "Bob"], "Ann, Bob and Cy"),
    (["unknown", "do not know"], "I don't know."), ("unknown", "I could not find it, so it is unknown."),
    ("unknown", "The founder is unknown or not recorded."), ("not found", "It was not found."),
    ("拉法、加沙城、汗尤尼斯", "是拉法、加沙城、汗尤尼斯。"), ("Who Goes There?", "It is Who Goes There?"),
    ("Widget A", "widget a is first"), ("A320", "Airbus A-320"), ("May", "may"), ("May", "It is in May."),
    ("A tall ship", "the tall ship"), ("Paris", "The answer is clear. It is Paris."),
    ("Paris", "Here is the answer: France is large. Its capital is Paris."),
]  # fmt: skip

WRONG = [
    ("Paris", ""), ("Paris", "Lyon"), ("Paris", "A Parisian"), ("Paris", "It is not Paris."), ("Paris", "Is it Paris?"),
    ("Paris", "It isn't in Paris"), ("Paris", "Lyon rather than Paris"), ("Paris", "Paris is not the capital."),
    ("Paris", "Paris or Lyon"), ("Paris", "Either Lyon or Paris."), ("Paris", "Paris, Lyon, or Nice"),
    ("Paris", "lyon, paris, nice"), ("Paris", "The candidates are Lyon, Paris and Nice."), ("Paris", "Lyon/Paris/Nice"),
    ("Paris", "Options:\n- Lyon\n- Paris\n- Nice"), ("Paris", "It could be Lyon. It could be Paris."),
    ("Paris", "Paris, maybe Lyon"), ("Paris", "Paris is large. Final answer: Lyon"), ("Paris", "<think>Paris</think>"),
    ("Paris", "I cannot tell whether it is Paris."), ("Paris", "I don't think that it is Paris."),
    ("West Virginia", "Virginia"), ("C++", "C"), ("C", "C#"), ("A", "A good guess is B."), ("B", "A or B"),
    ("5 km", "5 miles"), ("5 km", "15 km"), ("5 km", "0.5 km"), ("5 km", "-5 km"), ("5 km", "4 or 5 km"),
    ("5 km", "4-5 km"), ("March 5, 1990", "March 15, 1990"), ("March 5, 1990", "1990"), ("3:30", "3:35"),
    ("1.2.3", "1.2.30"), ("3, 1, 2", "1, 2, 3"), ("Ann and Bob", "Ann"), ("", "anything"), ("noon", "no on"),
    ("北京", "不是北京"), ("北京", "北京或上海"), ("北京", "可能是上海、北京、广州"), ("三天", "十三天"),
    ("unknown", "It is not unknown: Ann did."), ("unknown", "Ann"), ("Widget A", "Widget B"),
    ("vitamin A", "Vitamin C"), ("vitamin A", "vitamin"),
    ("Type I", "Type II"), ("A320", "A321"), ("May", "It may be June."), ("US", "Let us say France."),
]  # fmt: skip


@pytest.mark.parametrize(("expected", "answer"), RIGHT, ids=repr)
def test_matches_after_normalising(expected, answer):
    assert grade(expected, answer).value is True


@pytest.mark.parametrize(("expected", "answer"), WRONG, ids=repr)
def test_other_text_denials_and_lists_are_wrong(expected, answer):
    assert grade(expected, answer).value is False


@pytest.mark.parametrize(
    ("answer", "right"),
    [
        ("Mara Voss", True), ("Mara Jane Voss", True), ("Voss", True), ("It was founded by Voss.", True),
        ("Mara", False), ("Tom Voss", False), ("Mara Quill", False), ("Mara K. Voss", False),
        ("Mara and Tom Voss", False), ("Mara Quill, Tom Voss", False),
        ("Mara Voss did not found it; Tom did.", False), ("Mara Voss did not rest until it stood.", True),
    ],
)  # fmt: skip
def test_a_person_may_be_named_more_briefly_but_not_otherwise(answer, right):
    assert grade("Mara J. Voss", answer, "Who founded it?").value is right


@pytest.mark.parametrize(
    ("answer", "right"),
    [
        ("Tarn", True), ("Tarn is older than Velm.", True), ("Velm is older than Tarn.", False),
        ("Velm. Tarn came later.", False), ("Tarn dates from 1900 and Velm from 1850. So Velm is older.", False),
        ("Which is older, Tarn or Velm?", False), ("Velm is older. Tarn was founded later.", False),
    ],
)  # fmt: skip
def test_an_option_from_the_question_must_be_chosen(answer, right):
    assert grade("Tarn", answer, "Which is older, Tarn or Velm?").value is right


def test_an_address_is_no_list_of_candidates():
    assert grade("Landover", "Landover, Maryland, USA", "Where is it?").value is True


@pytest.mark.parametrize(
    ("answer", "truth"),
    [
        ("Yes", True), ("true", True), ("**Yes**, 97 is prime.", True), ("Yes, there is no other divisor.", True),
        ("Yes it is.", True), ("That is correct.", True), ("97 is a prime number.", True), ("是的。", True),
        ("No divisor below 10 fits. The answer is yes.", True), (r"\boxed{\text{True}}", True),
        ("No.", False), ("False", False), ("No, it is not.", False), ("That is not true.", False), ("不是。", False),
        ("97 is not prime.", False), ("Yes. Final answer: no", False),
        ("", None), ("Yes or no", None), ("true/false", None), ("Yes. No.", None), ("No idea.", None),
        ("I cannot say whether that is true.", None), ("Is 97 prime?", None), ("91 is prime.", None),
    ],
)  # fmt: skip
def test_reads_yes_and_no(answer, truth):
    for label, meaning in [(True, True), (False, False), ("yes", True), ("False", False)]:
        assert grade(label, answer, "Is 97 prime?").value is (truth is meaning)
