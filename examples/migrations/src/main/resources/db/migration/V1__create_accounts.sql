CREATE TABLE IF NOT EXISTS accounts (name String, balance Int64) ENGINE = MergeTree ORDER BY name;
