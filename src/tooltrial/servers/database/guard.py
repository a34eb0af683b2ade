"""The second layer: a parser that lets through one statement that only reads. The engine is the first.

On a trial's own copy it also lets through one that changes nothing but that database's tables.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from tooltrial.servers.database.errors import QueryError, Refused

MAX_QUERY_CHARACTERS = 100_000
SCHEMA_PRAGMAS = frozenset(
    {"table_info", "table_xinfo", "table_list", "foreign_key_list", "index_list", "index_info", "index_xinfo"}
)

_MAX_NODES = 10_000
_QUERY_WORDS = {"SELECT", "WITH", "VALUES", "TABLE", "("}
_WRITING_WORDS = {
    TokenType.INSERT,
    TokenType.UPDATE,
    TokenType.DELETE,
    TokenType.MERGE,
    TokenType.CREATE,
    TokenType.DROP,
}
_READING_WORDS = {*_QUERY_WORDS, "EXPLAIN", "DESCRIBE", "DESC", "SHOW", "PRAGMA"}
_ALLOWED_WRITE = re.compile(
    r"(WITH|INSERT|UPDATE|DELETE|MERGE|REPLACE|TRUNCATE|CALL"
    r"|(CREATE|ALTER|DROP)( OR REPLACE| UNIQUE)? (TABLE|INDEX|VIEW|SEQUENCE))\b"
)
_EXPLAIN_OPTIONS = re.compile(r"(?i)\s*(\([\w\s,]*\)|query\s+plan\b|format\s*=\s*\w+|analy[sz]e\b|verbose\b)")
_TABLE_NAME = re.compile(r"\s*(\w+|`[^`]+`)(\.(\w+|`[^`]+`))?[\s;]*")
_PRAGMA = re.compile(r"(?i)\s*(?:\w+\.)?(\w+)\s*(\([^();]*\))?[\s;]*")
# Functions that write, lock, wait, signal, reach files or other servers, or run SQL that is given as text.
_HARMFUL_FUNCTIONS = {
    "sqlite": re.compile("load_extension|fts3_tokenizer|readfile|writefile"),
    "mysql": re.compile(
        r"load_file|sleep|benchmark|get_lock|release_(all_)?locks?|(source|master)_pos_wait|sys_(exec|eval)"
    ),
    "postgres": re.compile(
        r"set_config|setval|nextval|lo_(import|export|unlink|creat|create|put|from_bytea|open)|dblink\w*"
        r"|(query|cursor)_to_xml\w*|ts_stat|ts_rewrite|crosstab\d?|connectby"
        r"|pg_(read_\w*file|ls_\w+|stat_file|file_\w+|sleep\w*|(try_)?advisory_\w+|notify|(cancel|terminate)_backend"
        r"|reload_conf|rotate_logfile|stat_\w*reset\w*|switch_wal|promote|logical_\w+|replication_\w+_\w+"
        r"|(create|drop|copy)_\w+|\w*backup\w*|wal_replay_\w+|log_backend_memory_contexts|import_system_collations)"
    ),
}


def refuse_writes(sql: str, dialect: str) -> None:
    tokens = _one_statement(sql, dialect)
    word, rest = _word(tokens[0], sql), sql[tokens[0].end + 1 :]
    if word in _QUERY_WORDS:
        _refuse_harmful_tokens(tokens, sql, dialect)
        _refuse_harmful_tree(tokens, sql, dialect)
    elif word in ("EXPLAIN", "DESCRIBE", "DESC"):
        while option := _EXPLAIN_OPTIONS.match(rest):
            rest = rest[option.end() :]
        if re.match(r"(?i)\s*(explain|describe|desc)\b", rest):
            raise Refused("Refused: only a query can be explained.")
        if not _TABLE_NAME.fullmatch(rest):
            refuse_writes(rest, dialect)
    elif word == "SHOW":  # the tokenizer takes all that follows it as one token
        if rest.strip("; \n"):
            _refuse_harmful_tokens(_one_statement(rest, dialect), rest, dialect)
    elif not (word == "PRAGMA" and (pragma := _PRAGMA.fullmatch(rest)) and pragma[1].lower() in SCHEMA_PRAGMAS):
        raise Refused(f"Refused: the database is read-only. Send a SELECT, not {word[:40]}.")


def is_allowed_write(sql: str, dialect: str) -> bool:
    """False for what is left to `refuse_writes`. A write that could reach beyond the database is refused."""
    tokens = _one_statement(sql, dialect)
    word = _word(tokens[0], sql)
    if word in _READING_WORDS and not (word == "WITH" and any(one.token_type in _WRITING_WORDS for one in tokens)):
        return False
    if not _ALLOWED_WRITE.match(" ".join(_word(token, sql) for token in tokens[:4])):
        raise Refused(
            "Refused: send a query, an INSERT, UPDATE or DELETE, or a CREATE, ALTER or DROP of a table, an index or "
            "a view. Each statement is committed by itself."
        )
    if word == "CALL":  # the tokenizer takes all that follows it as one token
        sql = sql[tokens[0].end + 1 :]
        tokens = _one_statement(sql, dialect)
    _refuse_harmful_functions(tokens, sql, dialect, allowed=("nextval", "setval"))
    return True


def is_query(sql: str, dialect: str) -> bool:
    """Whether it asks for data, unlike SHOW, EXPLAIN and PRAGMA."""
    try:
        return _word(_one_statement(sql, dialect)[0], sql) in _QUERY_WORDS
    except QueryError:
        return False


def parsed(sql: str, dialect: str) -> exp.Expr | None:
    """None where the parser cannot read it."""
    return _tree(_one_statement(sql, dialect), sql, dialect)


def _word(token: Token, sql: str) -> str:
    """As written, so that a quoted name is no keyword."""
    return sql[token.start : token.end + 1].upper()


def _one_statement(sql: str, dialect: str) -> list[Token]:
    if len(sql) > MAX_QUERY_CHARACTERS:
        raise Refused(f"Refused: a query may have at most {MAX_QUERY_CHARACTERS:,} characters.")
    if re.search("[\0\ud800-\udfff]", sql):
        raise Refused("Refused: the query holds a character that is not text.")
    try:
        tokens = Dialect.get_or_raise(dialect).tokenize(sql)
    except SqlglotError:
        raise Refused("The query cannot be read: a quote or a comment is not closed.") from None
    if dialect == "mysql":
        _refuse_executable_comments(tokens, sql)
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    if not tokens:
        raise Refused("The query is empty.")
    if any(token.token_type == TokenType.SEMICOLON for token in tokens):
        raise Refused("Refused: send one statement at a time.")
    return tokens


def _refuse_executable_comments(tokens: Sequence[Token], sql: str) -> None:
    edges = [-1, *(edge for token in tokens for edge in (token.start, token.end)), len(sql)]
    between = (sql[end + 1 : start] for end, start in zip(edges[::2], edges[1::2], strict=True))
    hints = (token.text for token in tokens if token.token_type == TokenType.HINT)
    if any(re.search(r"/\*M?!", text) for text in between) or any("SET_VAR" in hint.upper() for hint in hints):
        raise Refused("Refused: a comment that MySQL would execute.")


def _refuse_harmful_tokens(tokens: Sequence[Token], sql: str, dialect: str) -> None:
    for before, token in pairwise(tokens):
        if token.token_type == TokenType.INTO and before.token_type not in (TokenType.DOT, TokenType.ALIAS):
            raise Refused("Refused: the database is read-only, and INTO writes.")
        if token.token_type == TokenType.COLON_EQ and dialect == "mysql":
            raise Refused("Refused: a query may not set variables.")
    _refuse_harmful_functions(tokens, sql, dialect)


def _refuse_harmful_functions(tokens: Sequence[Token], sql: str, dialect: str, allowed: Sequence[str] = ()) -> None:
    for before, token in pairwise(tokens):
        if dialect == "postgres" and sql[max(0, token.start - 2) : token.start + 1].upper() == 'U&"':
            raise Refused("Refused: write names without Unicode escapes.")
        called = before if token.token_type == TokenType.L_PAREN else None
        if dialect == "postgres" and before.token_type == TokenType.DOT:  # there, (x).f means f(x)
            called = token
        if called and (name := called.text.lower()) not in allowed and _HARMFUL_FUNCTIONS[dialect].fullmatch(name):
            raise Refused(f"Refused: the function {name} does more than read the database.")


def _refuse_harmful_tree(tokens: list[Token], sql: str, dialect: str) -> None:
    if (tree := _tree(tokens, sql, dialect)) is not None:
        writes = tree.find(exp.DML, exp.DDL, exp.Drop, exp.Command, exp.Lock) is not None
    else:
        # The engine may know syntax that the parser does not, and words its own errors better.
        writes = any(token.token_type in _WRITING_WORDS for token in tokens)
    if writes:
        raise Refused("Refused: the database is read-only, and this query would change or lock rows.")


def _tree(tokens: list[Token], sql: str, dialect: str) -> exp.Expr | None:
    """The parser backtracks, so without a limit twenty joins that lack ON would take it hours."""
    try:
        return Dialect.get_or_raise(dialect).parser(max_nodes=_MAX_NODES).parse(tokens, sql)[0]
    except (SqlglotError, RecursionError):
        return None
