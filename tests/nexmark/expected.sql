-- What each query must give, for DuckDB. A line "-- NAME" starts a query's statement.

create macro period(t, size) as time_bucket(size, t, timestamp '1970-01-01');

create view valid_bids as
select a.*, b.bidder, b.price, b.ts as bid_ts, b.rowid as arrival
from auctions a join bids b on a.id = b.auction and b.ts between a.ts and a.expires;

create view finals as select id, category, seller, expires, max(price) as final
from valid_bids group by all;

create view banded as
select *, period(ts, interval 1 day) as day, day + interval 1 day as next_day,
  case when price < 10000 then 1 when price < 1000000 then 2 else 3 end as band
from bids;

-- q0
select auction, bidder, price, ts, extra from bids;
-- q1
select auction, bidder, 0.908 * price, ts, extra from bids;
-- q2
select auction, price from bids where auction % 123 = 0;
-- q3
select name, city, state, a.id from auctions a join people p on seller = p.id
where category = 10 and state in ('OR', 'ID', 'CA');
-- q4
select category, avg(final) from finals group by all;
-- q5
select start, auction, count(*) as n
from (select auction, period(ts, interval 2 second) - to_seconds(2 * back) as start
      from bids, range(5) as hops(back))
group by start, auction qualify n = max(n) over (partition by start);
-- q6
select seller, id, avg(final) over (partition by seller order by expires, id rows 9 preceding)
from finals;
-- q7
select auction, price, bidder, ts from bids
qualify price = max(price) over (partition by period(ts, interval 10 second));
-- q8
select p.id, name, period(p.ts, interval 10 second) as start, count(*)
from people p join auctions a on p.id = seller
where start = period(a.ts, interval 10 second) group by all;
-- q9
select id, item, initial_bid, reserve, ts, expires, seller, category, bidder, price, bid_ts
from valid_bids qualify row_number() over (partition by id order by price desc, arrival) = 1;
-- q10
select auction, bidder, price, ts, extra, strftime(ts, '%Y-%m-%d'), strftime(ts, '%H:%M') from bids;
-- q11
with pauses as (
  select bidder, ts, ts - lag(ts) over (partition by bidder order by ts) as pause from bids
), sessions as (
  select *, count(*) filter (pause >= interval 10 second) over (partition by bidder order by ts) as n
  from pauses
)
select bidder, min(ts), max(ts) + interval 10 second, count(*) from sessions group by bidder, n;
-- q12
select bidder, count(*) from bids group by all;
-- q13
select auction, bidder, price, ts, value from bids join side on auction % 10000 = key;
-- q14
select auction, bidder, 0.908 * price as euros,
  case when hour(ts) between 8 and 18 then 'day' when hour(ts) in (7, 19) then 'other'
       else 'night' end,
  ts, extra, len(regexp_extract_all(extra, 'c'))
from bids where euros > 1000000 and euros < 50000000;
-- q15
select day, next_day,
  count(*), count(*) filter (band = 1), count(*) filter (band = 2), count(*) filter (band = 3),
  count(distinct bidder), count(distinct bidder) filter (band = 1),
  count(distinct bidder) filter (band = 2), count(distinct bidder) filter (band = 3),
  count(distinct auction), count(distinct auction) filter (band = 1),
  count(distinct auction) filter (band = 2), count(distinct auction) filter (band = 3)
from banded group by all;
-- q16
select channel, day, next_day, max(strftime(ts, '%H:%M')),
  count(*), count(*) filter (band = 1), count(*) filter (band = 2), count(*) filter (band = 3),
  count(distinct bidder), count(distinct bidder) filter (band = 1),
  count(distinct bidder) filter (band = 2), count(distinct bidder) filter (band = 3),
  count(distinct auction), count(distinct auction) filter (band = 1),
  count(distinct auction) filter (band = 2), count(distinct auction) filter (band = 3)
from banded group by all;
-- q17
select auction, day, next_day,
  count(*), count(*) filter (band = 1), count(*) filter (band = 2), count(*) filter (band = 3),
  min(price), max(price), avg(price), sum(price)
from banded group by all;
-- q18
select bidder, auction, price, channel, url, ts from bids
qualify row_number() over (partition by bidder, auction order by ts desc, rowid desc) = 1;
-- q19
select auction, bidder, price, ts,
  row_number() over (partition by auction order by price desc, rowid) as place
from bids qualify place <= 10;
-- q20
select auction, bidder, price, channel, url, b.ts, item, initial_bid, reserve, a.ts, expires, seller
from bids b join auctions a on auction = a.id where category = 10;
-- q21
select auction, bidder, price, channel,
  coalesce((list_position(['apple', 'google', 'facebook', 'baidu'], lower(channel)) - 1)::varchar,
           nullif(regexp_extract(url, '(&|^)channel_id=([^&]*)', 2), '')) as channel_id
from bids where channel_id is not null;
-- q22
select auction, bidder, price, channel,
  split_part(url, '/', 4), split_part(url, '/', 5), split_part(url, '/', 6)
from bids;
