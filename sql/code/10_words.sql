-- Counts, times and outside text, put into words for a person to read.

CREATE OR REPLACE FUNCTION hookd.count_in_words(count bigint, unit text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN count::text || ' ' || unit || CASE WHEN count = 1 THEN '' ELSE 's' END;

CREATE OR REPLACE FUNCTION hookd.age_in_words(moment timestamptz) RETURNS text LANGUAGE sql STABLE STRICT
RETURN (SELECT hookd.count_in_words(greatest(0, floor(age / seconds))::bigint, unit)
          FROM date_part('epoch', now() - moment) AS age,
               (VALUES ('day', 86400), ('hour', 3600), ('minute', 60), ('second', 1)) units (unit, seconds)
         WHERE age >= seconds OR seconds = 1 ORDER BY seconds DESC LIMIT 1);

CREATE OR REPLACE FUNCTION hookd.show_time(moment timestamptz) RETURNS text LANGUAGE sql STABLE
RETURN to_char(moment AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS "UTC"');

-- A time as the API shows it, for JSON that SQL builds.
CREATE OR REPLACE FUNCTION hookd.json_time(moment timestamptz) RETURNS text LANGUAGE sql STABLE
RETURN to_char(moment AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"');

-- As left(), which in a SQL_ASCII database counts bytes and can cut a character in two. There, this
-- counts the bytes that begin a UTF-8 character.
CREATE OR REPLACE FUNCTION hookd.first_characters(words text, most integer) RETURNS text
LANGUAGE sql IMMUTABLE STRICT
RETURN CASE WHEN octet_length(words) <= most OR getdatabaseencoding() <> 'SQL_ASCII' THEN left(words, most)
            ELSE array_to_string(ARRAY(SELECT one[1]
                                         FROM regexp_matches(left(words, 4 * most), E'.[\\x80-\\xbf]*', 'g') AS one
                                        LIMIT most), '') END;

-- A stranger's text, unable to start a line of its own.
CREATE OR REPLACE FUNCTION hookd.one_line(words text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN regexp_replace(hookd.first_characters(words, 2048), E'[\\x01-\\x1f\\x7f]+', ' ', 'g');

-- A URL for a mail or an alert. Its path and query may be its credential, so only the usual words at the
-- start of its path are shown.
CREATE OR REPLACE FUNCTION hookd.url_in_words(url text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN (SELECT shown || CASE WHEN shown <> url THEN '********' ELSE '' END
          FROM substring(url FROM '(?i)^[a-z]+://[^/?#]*'
                                  '(?:/(?:api|v[0-9]{1,2}|(?:web)?hooks?|events|services|callbacks?)(?=[/?#]|$))*'
                                  '[/?#]?') AS shown);

-- The same for an attempt's error, which may end with the Location of a redirect.
CREATE OR REPLACE FUNCTION hookd.error_in_words(detail text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN (SELECT CASE WHEN place = 0 THEN detail
                    ELSE left(detail, place - 1) || 'Location: '
                      || coalesce(regexp_replace(substring(substr(detail, place + 10) FROM '(?i)^https?://[^/?#\\\s]*'),
                                                 '//.*@', '//'), '') || '/********' END
          FROM strpos(detail, 'Location: ') AS place);
