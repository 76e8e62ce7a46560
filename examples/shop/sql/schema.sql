CREATE TABLE clicks (
  user_id BIGINT,
  item    BIGINT,
  kind    VARCHAR,
  url     VARCHAR,
  ts      TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '2' SECOND
) WITH ('connector' = 'kafka');

CREATE TABLE orders (user_id BIGINT, item BIGINT, price DECIMAL(10, 2), ts TIMESTAMP(3)) WITH ('connector' = 'kafka');

CREATE VIEW carts AS SELECT user_id, item, ts FROM clicks WHERE kind = 'cart';
