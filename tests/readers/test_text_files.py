import codecs
import os
from pathlib import Path

import pytest

from tooltrial.system.errors import InputError
from tooltrial.system.text_files import MAX_BYTES, read_json, read_text, read_yaml


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_is_read_in_every_form_without_a_warning(save, encoding, caplog):
    assert read_text(save("a.txt", "Café 北京 ✅\r\nnext\rlast", encoding)) == "Café 北京 ✅\nnext\nlast"
    assert not caplog.text


@pytest.mark.parametrize(
    ("code_page", "text"),
    [
        ("cp1252", "Où est le café ? It’s 5 €, at 20 °C"),
        ("cp1252", "Björk, Müller and Peña"),
        ("cp1250", "Ile wynosi pięć plus sześć?"),
        ("cp1250", "Kolik je pět krát čtyři?"),
        ("cp1254", "Beş artı üç kaçtır?"),
        ("mac_roman", "Wie groß ist die Fläche?"),
        ("cp850", "Wie groß ist die Fläche, Herr Müller?"),
        ("cp1251", "Какая столица России? Сколько будет два плюс два? Найдите площадь круга."),
        ("gb18030", "中国的首都是哪里？一加一等于多少？"),
        ("cp950", "中國的首都是哪裡？一加一等於多少？"),
        ("cp932", "日本の首都はどこですか？"),
        ("cp949", "한국의 수도는 어디입니까? 원의 넓이를 계산하세요."),
    ],
)
def test_a_legacy_code_page_is_read_and_named_in_a_warning(save, code_page, text, caplog):
    assert read_text(save("a.txt", text, code_page)) == text
    assert f"read as {code_page}" in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id\nДа".encode("cp1251"), "line 2: .*cannot be told"),
        ("id\n서울".encode("cp949"), "cannot be told"),
        ("id\n台北".encode("cp950"), "cannot be told"),
        ("café\n".encode() + "café\n".encode("cp1252"), "line 2: not valid UTF-8"),
        (codecs.BOM_UTF16_LE + b"a\0b", "not valid UTF-16"),
        (b"\x1f\x8b\x08", "gzip"),
        (b"\xd0\xcf\x11\xe0\xa1", "Office file"),
        (b"```json\n{}\n```", "code fence"),
    ],
)
def test_bytes_that_cannot_be_read_for_sure_are_refused(save, content, cause):
    with pytest.raises(InputError, match=cause):
        read_text(save("a.txt", content))


def test_a_missing_file_a_folder_and_a_huge_file_are_refused(save):
    os.truncate(save("huge.txt", ""), MAX_BYTES + 1)
    for name, cause in [("absent", "No such file"), (".", "directory"), ("huge.txt", "limit of 16 MiB")]:
        with pytest.raises(InputError, match=cause):
            read_text(Path(name))


def test_json_may_have_comments_and_trailing_commas(save):
    text = '// top\n{"url": "http://a/*b*/", /* c */ "list": [1, ",]", /* d */ ], // e\n}'
    assert read_json(save("a.json", text)) == {"url": "http://a/*b*/", "list": [1, ",]"]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": {"k": 1},\n "k": 2, "a": 3}', "line 2, column 10: the key 'a' is given twice"),
        ('{"a": 1\n "b": 2}', "line 2, column 2: .*comma"),
        ('{"a": [1,', "cut off"),
        ('{"a": "C:\\Users"}', "backslash"),
        ("{} /* never closed", "not valid JSON"),
        ("{}\n{}", "line 2: more follows"),
        ("", "is empty"),
        pytest.param("[" * 101 + "]" * 101, "nested more than 100", id="deep"),
        pytest.param("[" * 200_000, "nested more than 100", id="deeper than the stack"),
        pytest.param('"' + '\\"' * 200_000, "closing quote", id="many quotes"),
    ],
)
def test_bad_json_is_refused_with_its_place(save, text, cause):
    with pytest.raises(InputError, match=cause):
        read_json(save("a.json", text))


def test_yaml_keeps_text_as_typed(save):
    values = read_yaml(save("a.yaml", "[NO, yes, off, 007, 0x1F, 1_000, '5', 12:30, 2024-03-05, .inf, 1e999, !!str 3]"))
    assert values == ["NO", "yes", "off", "007", "0x1F", "1_000", "5", "12:30", "2024-03-05", ".inf", "1e999", "3"]


def test_yaml_numbers_are_numbers_that_print_as_typed(save):
    values = read_yaml(save("a.yaml", "[1.10, -3, 2.5, 1e-3, true, null]"))
    assert values == [1.1, -3, 2.5, 0.001, True, None]
    assert str(values[0]) == "1.10"


def test_yaml_aliases_and_merges_work(save):
    text = "base: &b {x: 1, y: 2}\narm:\n  y: 3  # own keys win\n  <<: *b\n1: one #note"
    assert read_yaml(save("a.yaml", text)) == {"base": {"x": 1, "y": 2}, "arm": {"x": 1, "y": 3}, "1": "one"}


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
LONG_TEXT_BOMB = f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]"
STACKED_ALIASES = "a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 120))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\nb: 2\na: 3", "line 3: the key 'a' is given twice"),
        ("a: !!python/object/apply:os.getcwd []", "tag"),
        ("a: &a [*a]", "alias"),
        ("a: 1\n---\nb: 2", "2 YAML documents"),
        ("a:\n\tb: 1", "line 2: .*tab"),
        ("- id:\xa01\n  question: q", "no-break space"),
        ("a: Compute: 1", "needs quotes"),
        ("é: 北京 😀\r\nb: Close issue #5", "line 2: '#' starts a comment"),
        ("colour: #FF0000", "'#' starts a comment"),
        ("a: 1\nb: \x00", "line 2: .*control character"),
        pytest.param("[" * 200_000, "nested more than 100", id="deep"),
        pytest.param(STACKED_ALIASES, "nested more than 100", id="deep through aliases"),
        pytest.param(ALIAS_BOMB, "aliases expand", id="alias bomb"),
        pytest.param(LONG_TEXT_BOMB, "aliases expand", id="long text bomb"),
    ],
)
def test_bad_yaml_is_refused_with_its_place(save, text, cause):
    with pytest.raises(InputError, match=cause):
        read_yaml(save("a.yaml", text))
