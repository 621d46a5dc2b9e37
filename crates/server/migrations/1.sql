-- For SQLite and PostgreSQL alike. Times are seconds since 1970. People's text is held as JSON, since
-- PostgreSQL has no place for a NUL. A released migration never changes: its checksum is stored.

CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    created BIGINT NOT NULL,
    updated BIGINT NOT NULL,
    length BIGINT NOT NULL
);
CREATE INDEX conversations_by_age ON conversations (updated);

CREATE TABLE messages (
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    place BIGINT NOT NULL,
    -- Of the request that brought it.
    exchange_id TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (conversation_id, place)
);

CREATE TABLE escalations (
    id TEXT PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    -- A later conversation that repeated this one and went on, and the hash of all its messages.
    latest_id TEXT REFERENCES conversations ON DELETE SET NULL,
    digest TEXT NOT NULL,
    status TEXT NOT NULL,
    category TEXT NOT NULL,
    -- 0 is the most urgent.
    urgency BIGINT NOT NULL,
    score DOUBLE PRECISION NOT NULL,
    country TEXT,
    message TEXT NOT NULL,
    created BIGINT NOT NULL,
    updated BIGINT NOT NULL
);
CREATE INDEX escalations_by_conversation ON escalations (conversation_id);
CREATE INDEX escalations_by_latest ON escalations (latest_id);
CREATE INDEX escalations_by_digest ON escalations (digest);
CREATE INDEX escalations_by_status ON escalations (status);

CREATE TABLE notes (
    escalation_id TEXT NOT NULL REFERENCES escalations ON DELETE CASCADE,
    place BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (escalation_id, place)
);

-- What the webhook has yet to accept.
CREATE TABLE announcements (
    id TEXT PRIMARY KEY,
    escalation_id TEXT NOT NULL REFERENCES escalations ON DELETE CASCADE,
    event TEXT NOT NULL,
    tries BIGINT NOT NULL,
    due BIGINT NOT NULL
);
CREATE INDEX announcements_by_escalation ON announcements (escalation_id);

-- These tell of nobody, and outlast the conversations.
CREATE TABLE referral_counts (
    month TEXT NOT NULL,
    category TEXT NOT NULL,
    referrals BIGINT NOT NULL,
    escalations BIGINT NOT NULL,
    PRIMARY KEY (month, category)
);
