WITH expected AS (SELECT unnest(range({count})) AS merge, unnest({rows}::BIGINT[]) AS rows),
old AS (
    SELECT merge, count(*) AS rows, sum(hash(cast_to_type(stored, {row}))) AS checksum
    FROM (SELECT {merge} AS merge, struct_pack(*COLUMNS(* EXCLUDE ({added}))) AS stored FROM {source})
    GROUP BY merge
), new AS (
    SELECT merge, count(*) AS rows, sum(hash(cast_to_type(stored, {row}))) AS checksum
    FROM (
        SELECT split_part({file}, '-', -2)::BIGINT AS merge, struct_pack(*COLUMNS(* EXCLUDE ({file}))) AS stored
        FROM {staged}
    )
    GROUP BY merge
)
SELECT merge FROM expected LEFT JOIN old USING (merge) LEFT JOIN new USING (merge)
WHERE (old.rows = expected.rows AND new.rows = expected.rows AND old.checksum = new.checksum) IS NOT TRUE
