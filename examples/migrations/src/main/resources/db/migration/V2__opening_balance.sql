-- The sleep stands for a backfill that takes a while.
INSERT INTO accounts SELECT 'opening balance', 100 + sleep(3);
