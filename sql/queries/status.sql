-- name: get
SELECT * FROM hookd.api_status;
