-- Input for the SQLite benchmark: inserts, an index, a join and a window.
CREATE TABLE sale(id INTEGER PRIMARY KEY, shop INTEGER, item TEXT, price REAL);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1400000)
INSERT INTO sale
SELECT i, i * 7919 % 1000, printf('item %d', i * 104729 % 300007), i % 977 / 7.0 FROM n;
CREATE INDEX sale_item ON sale(item);
SELECT count(*), sum(a.price - b.price) FROM sale a JOIN sale b USING (item) WHERE a.shop < 400;
SELECT max(running) FROM (
  SELECT sum(price) OVER (PARTITION BY shop ORDER BY item) AS running FROM sale);
