INSERT INTO trending
SELECT item, COUNT(*)
FROM TABLE(HOP(TABLE carts, DESCRIPTOR(ts), INTERVAL '10' SECOND, INTERVAL '1' MINUTE))
GROUP BY item, window_start, window_end;

INSERT INTO conversions
SELECT c.user_id, c.item, o.price
FROM carts c JOIN orders o
  ON c.user_id = o.user_id AND o.ts BETWEEN c.ts AND c.ts + INTERVAL '10' MINUTE;

INSERT INTO archive SELECT * FROM carts;

INSERT INTO fraud SELECT user_id, ts FROM carts WHERE is_suspect(user_id);
