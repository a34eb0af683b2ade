import pytest

from tooltrial.envs.task_files import read_tasks
from tooltrial.records.task import ExpectedCall, Task
from tooltrial.system.errors import InputError


@pytest.mark.parametrize(
    "text",
    [
        'id,question,expected\na,"One, please?",007\nb,Café?,1.10\n',
        " ID ; Question ; EXPECTED \r\na; One, please? ;007\r\n\r\n;;\r\nb;Café?;1,10;\r\n\x1a",
        'sep=|\nid|question|expected\na|One, please?|="007"\nb|Cafe\u0301?|1.10',
        "Tasks; by, topic\nPrompt\tv2\n\n\tinput\tlabels\nid\tquestion\texpected\na\tOne, please?\t007\nb\tCafé?\t1.10",
        'expected, question, id\r007, "One, please?", a\rexpected, question, id\r1.10, Café?, b\r',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_table_is_read_as_people_save_it(save, text, encoding):
    assert read_tasks(save("t.csv", text, encoding)) == [
        Task(id="a", question="One, please?", expected="007"),
        Task(id="b", question="Café?", expected="1.10"),
    ]


def labels(save, delimiter, *cells):
    text = f"question{delimiter}expected\n" + "".join(
        f'q{delimiter}"' + cell.replace('"', '""') + '"\n' for cell in cells
    )
    return [task.expected for task in read_tasks(save("t.csv", text))]


@pytest.mark.parametrize(
    ("delimiter", "cells", "wanted"),
    [
        (";", ["2,4", "3,142", "-0,500", "1\xa0234,5", "12,5 %"], ["2.4", "3.142", "-0.500", "1234.5", "12.5 %"]),
        (";", ["1.234,5", "56.000", "1.000.000"], ["1234.5", "56000", "1000000"]),
        (";", ["2.4", "3.142", "1,200"], ["2.4", "3.142", "1,200"]),
        (";", ["1,2,3", "1, 2", '["3.142"]', "10.0.0.1"], ["1,2,3", "1, 2", ["3.142"], "10.0.0.1"]),
        ("\t", ["2,4", "3,142"], ["2.4", "3.142"]),
        ("\t", ["1,200", "3.142"], ["1,200", "3.142"]),
        (",", ["1,200", "3.142", "NA", "null", "TRUE"], ["1,200", "3.142", "NA", "null", "TRUE"]),
        (",", ['["a", 1.10, 2]', "[0, 1)", "(1,2)"], [["a", "1.10", 2], "[0, 1)", "(1,2)"]),
        (",", ["'=1+1", "'+'", "'--force' skips it", "-5"], ["=1+1", "'+'", "'--force' skips it", "-5"]),
    ],
)
def test_labels_in_cells(save, delimiter, cells, wanted):
    assert labels(save, delimiter, *cells) == wanted


@pytest.mark.parametrize(
    ("delimiter", "cells", "cause"),
    [
        (";", ["7", "1,200"], r'row 3: .*Write 1200 .* or \["1.200"\]'),
        (";", ["2,4", "1.200"], "decimals or thousands"),
        (";", ["2,4", "2.4", "1,200"], "row 4: .*decimals or thousands"),
        (",", ["2,4"], "decimal comma"),
        (",", ["#DIV/0!"], "spreadsheet's error"),
        (",", ["(7.25)"], "Write -7.25"),
        (",", ["7.25-"], "Write -7.25"),
        (",", ["['a', 'b']"], "straight double quotes"),
    ],
)
def test_an_ambiguous_label_is_refused(save, delimiter, cells, cause):
    with pytest.raises(InputError, match=cause):
        labels(save, delimiter, *cells)


def test_lists_and_calls_in_cells(save):
    text = 'question;tool;tolerance;Expected Calls\na;add, sum;0,01;[{"tool": "add", "args": {"a": 1.50}}]\nb;x;;[]\n'
    first, second = read_tasks(save("t.csv", text))
    assert (first.tool, first.tolerance) == (["add", "sum"], 0.01)
    assert first.expected_calls == [ExpectedCall(tool="add", args={"a": 1.5})]
    assert (second.tool, second.expected_calls) == ("x", [])


def test_a_blank_label_is_not_filled_from_a_column_of_given_answers(save):
    (task,) = read_tasks(save("t.csv", "question,expected,answer\na,,41\n"))
    assert (task.expected, task.metadata) == (None, {"answer": "41"})


@pytest.mark.parametrize(
    ("name", "text", "question"),
    [
        ("t.tsv", 'question\texpected\n"Hola" means what?\tHello\n', '"Hola" means what?'),
        ("t.csv", 'question,expected\n"So, "Hola" means what?",Hello\n', 'So, "Hola" means what?'),
        ("t.csv", 'question,expected\n"Two\n\nlines",Hello\n', "Two\n\nlines"),
        ("t.csv", ",question,expected\n0,a; b; c; d,Hello\n", "a; b; c; d"),
    ],
)
def test_quotes_and_delimiters_inside_a_question(save, name, text, question):
    assert [(task.question, task.expected) for task in read_tasks(save(name, text))] == [(question, "Hello")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("question,expected,\nWhat is 1,200 + 1?,1201\n", "row 2: it has more cells than the header"),
        ('question,expected\na,1\n"b,2\nc,3\n', "row 3: a cell opens a double quote"),
        ('question,expected\n"a,1\nb,2\n"c",3\n', "row 2: a cell opens a double quote"),
        ("question,expected,expected\na,1,2\n", "2 columns are named 'expected'"),
        ("question,expected\na,1\nb,2\nWhat is", "row 4: the file seems cut off"),
        ("id,question,expected\n1,a,1\nTotal,,1\n", "row 3: 'question' is empty"),
        ("What is 1 + 1?,2\nWhat is 2 + 2?,4\n", "no question among the fields"),
        ("question,expected\n", "holds no tasks"),
        pytest.param("question\n" + "q\n" * 5_000_000, "limit of 5,000,000 lines", id="too long"),
    ],
)
def test_a_broken_table_is_refused_with_its_row(save, text, cause):
    with pytest.raises(InputError, match=cause):
        read_tasks(save("t.csv", text))
