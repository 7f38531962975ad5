-- The database of a listening test. Its format version is in PRAGMA user_version.
-- Times are seconds since 1970.

CREATE TABLE clips (
    number INTEGER PRIMARY KEY,  -- Its audio is clips/NUMBER.wav.
    role TEXT NOT NULL CHECK (role IN ('system', 'human', 'reference', 'damaged')),
    system TEXT NOT NULL,  -- the name of the run, if the role is 'system'
    item TEXT NOT NULL,  -- the same for all clips of one item
    id TEXT NOT NULL,  -- With the take, it names the clip in its run.
    take TEXT NOT NULL,
    lang TEXT NOT NULL,
    path TEXT NOT NULL,  -- the file that it was made from
    digest TEXT NOT NULL,  -- of that file
    seconds REAL NOT NULL,
    original INTEGER REFERENCES clips  -- the clip of which this is a damaged copy
);

CREATE TABLE listeners (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    token TEXT NOT NULL UNIQUE,  -- It stands for the listener in requests.
    started REAL NOT NULL
);

CREATE TABLE trials (
    listener INTEGER NOT NULL REFERENCES listeners,
    position INTEGER NOT NULL,
    purpose TEXT NOT NULL CHECK (purpose IN ('practice', 'rating', 'check')),
    first INTEGER REFERENCES clips,  -- what is played before the rated clip, if anything
    clip INTEGER NOT NULL REFERENCES clips,
    lowest INTEGER,  -- the answers that pass a check
    highest INTEGER,
    answer INTEGER,
    answered REAL,
    PRIMARY KEY (listener, position)
) WITHOUT ROWID;

-- Every rating, for other programs to read. Those of dropped listeners are here too.
CREATE VIEW ratings AS
SELECT
    listeners.id AS listener,
    CASE clip.role WHEN 'system' THEN clip.system ELSE clip.role END AS system,
    CASE first.role WHEN 'system' THEN first.system ELSE first.role END AS against,
    clip.id AS item,
    clip.path AS audio,
    answer AS rating
FROM trials
JOIN listeners ON listeners.number = trials.listener
JOIN clips AS clip ON clip.number = trials.clip
LEFT JOIN clips AS first ON first.number = trials.first
WHERE purpose = 'rating' AND answer IS NOT NULL;
