"""The memory file's tables, and how a file of version 1 becomes one of version 2."""

TABLES = """
CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, scope TEXT NOT NULL, speaker TEXT NOT NULL,
    text TEXT NOT NULL, at TEXT, previous INTEGER, fingerprint INTEGER);
CREATE TABLE facts (
    id INTEGER PRIMARY KEY AUTOINCREMENT, scope TEXT NOT NULL, message INTEGER NOT NULL,
    clause_start INTEGER NOT NULL, clause_end INTEGER NOT NULL, value_start INTEGER NOT NULL,
    value_end INTEGER NOT NULL, slot TEXT NOT NULL, family TEXT NOT NULL, key BLOB NOT NULL,
    origin INTEGER, state TEXT NOT NULL);
CREATE TABLE passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, scope TEXT NOT NULL, message INTEGER NOT NULL,
    start INTEGER NOT NULL, stop INTEGER NOT NULL, text TEXT NOT NULL, key BLOB NOT NULL);
CREATE TABLE atoms (
    prime INTEGER PRIMARY KEY, scope TEXT NOT NULL, word TEXT NOT NULL, passages INTEGER NOT NULL,
    UNIQUE (scope, word));
CREATE TABLE postings (
    prime INTEGER NOT NULL, passage INTEGER NOT NULL, PRIMARY KEY (prime, passage)) WITHOUT ROWID;
CREATE INDEX messages_by_scope ON messages (scope);
CREATE INDEX messages_by_speaker ON messages (scope, speaker);
CREATE INDEX messages_by_fingerprint ON messages (scope, fingerprint);
CREATE INDEX facts_by_scope ON facts (scope);
CREATE INDEX facts_by_slot ON facts (scope, slot, family);
CREATE INDEX facts_by_origin ON facts (origin, state);
CREATE INDEX facts_by_place ON facts (message, value_start);
CREATE INDEX passages_by_scope ON passages (scope);
CREATE INDEX passages_by_message ON passages (message)
"""
_OLD = ("messages", "facts", "atoms")
_SET_ASIDE = "".join(f"ALTER TABLE {each} RENAME TO old_{each};" for each in _OLD)
_CARRY_OVER = f"""
INSERT INTO sqlite_sequence SELECT substr(name, 5), seq FROM sqlite_sequence;
INSERT INTO messages SELECT id, scope, speaker, text, NULL,
    lag(id) OVER (PARTITION BY scope ORDER BY id), fingerprint(text) FROM old_messages;
INSERT INTO facts SELECT id, scope, message, json_extract(places, '$[2]'),
    json_extract(places, '$[3]'), json_extract(places, '$[4]'), json_extract(places, '$[5]'),
    slot, family, key, line, state FROM old_facts;
INSERT INTO atoms SELECT prime, scope, word, 0 FROM old_atoms;
{"".join(f"DROP TABLE old_{each};" for each in _OLD)}
"""
FROM_VERSION_1 = f"DROP TABLE postings; {_SET_ASIDE} {TABLES}; {_CARRY_OVER}"
"""The messages must then be given their passages."""
