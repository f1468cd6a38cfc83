use super::calendar::Moment;
use super::number::Number;
use super::*;
use crate::fuzzing::{Tally, generators, mutated};
use crate::pruning::Float;

/// Reads texts against a table `t`. Numbers are cast to floats, and everything else sorts as its text does.
fn read_texts(texts: &[&str], names: Names) -> Result<Log, FilterError> {
    let integer = Domain::Exact { scale: 0 };
    let columns = [
        ("x", integer),
        ("y", integer),
        ("comment", Domain::Text),
        ("day", Domain::Date),
        (
            "at",
            Domain::Timestamp {
                digits: 6,
                is_zoned: false,
            },
        ),
        ("price", Domain::Exact { scale: 2 }),
        ("box.xmin", Domain::Double),
        ("geom", Domain::Geometry),
    ];
    let fields = columns.map(|(path, domain)| Field {
        path: path.split('.').map(Into::into).collect(),
        domain,
    });
    let source = Source {
        threads: 1,
        names: &names,
        fields: &fields,
        now: Moment::parse("2024-03-15 10:30:00").unwrap().clock,
    };
    read(texts, &source, |axis, texts| {
        let cast = |text: &&str| match fields[axis.field].domain {
            Domain::Exact { .. } | Domain::Double => {
                Some(Ordinal::Float(Float::new(Number::parse(text)?.as_double())))
            }
            _ => Some(Ordinal::Text(text.as_bytes().into())),
        };
        Ok(texts
            .iter()
            .map(cast)
            .map(|value| value.map(|value| [value.clone(), value]))
            .collect())
    })
}

fn terms(text: &str) -> Result<String, FilterError> {
    Ok(read_texts(&[text], Names::Tables(vec!["main.t".into()]))?
        .readings
        .remove(0)
        .terms)
}

/// Each line has a text, and after `=>` its terms.
const CASES: &str = "
    WHERE 3 < X AND t.x <= 2 * 5 - 1 AND x % 2 = 0 => x > 3 AND x <= 9
    x < 3.5 AND price >= 0.06 - 0.01 AND y > -3.5 => x <= 3 AND y > -4 AND price >= 0.05
    x IN (3, 1, 2, 3) AND x <> 2 => x IN (1, 3)
    (x = 1 AND y = 2) OR (x = 3 AND y > 4 AND comment = 'a') => x IN (1, 3) AND (y = 2 OR y > 4)
    x = 1 OR y = 2 =>
    NOT (x < 1 OR x > 5) OR x IS NULL => (x >= 1 AND x <= 5 OR x IS NULL)
    x > 5 AND x < 3 => false
    ('' = 'a' OR x = 1) AND (NULL IS NULL OR y = 1) => x = 1
    comment LIKE 'it''s_%' AND comment ^@ 'i' => comment >= 'it''s' AND comment < 'it''t'
    year(day) = 2024 => day >= '2024-01-01' AND day < '2025-01-01'
    date_trunc('week', at) <= '2024-03-15' => at < '2024-03-18 00:00:00'
    day >= DATE '2024-03-31' - INTERVAL '1' MONTH AND day < today() + 1 => day >= '2024-02-29' AND day < '2024-03-16'
    at >= now() - INTERVAL 7 DAY AND day > now() => day > '2024-03-15' AND at >= '2024-03-08 10:30:00'
    at > now()::TIMESTAMP - INTERVAL '1 day 2 hours' => at > '2024-03-14 08:30:00'
    x = ? AND y IN ($1, $b, 3) AND day >= ? AND day < f(?) => x = ? AND y IN (?, ?, ?) AND day BETWEEN ? AND ?
    x < random() AND y < x =>
    box.xmin < 1 AND box['xmin'] > 0 AND geom && ? => box.xmin > 0 AND box.xmin < 1 AND geom.x BETWEEN ? AND ? AND geom.y BETWEEN ? AND ?
    FROM t WHERE x = 1; DROP TABLE t; from T select y where y = 2 => x = 1; y = 2
    SELECT * FROM t a JOIN u ON a.x = 1 AND u.y = 2, t b WHERE b.x = 3 => x = 1; x = 3
    SELECT * FROM t LEFT JOIN u ON t.x = 1 WHERE t.y IS NULL => y IS NULL
    SELECT * FROM u LEFT JOIN t ON t.x = 1 WHERE t.y IS NULL => x = 1
    WITH c AS (SELECT x AS y, y + 1 AS x FROM t WHERE price = 1) FROM c WHERE y = 2 AND x = 3 => x = 2 AND price = 1.00
    WITH t AS (FROM u) FROM t WHERE x = 1 =>
    FROM (SELECT * RENAME (x AS z) FROM t) s WHERE s.z = 1 AND x = 2 => x = 1
    FROM (FROM t WHERE y = 1 LIMIT 5) WHERE x = 1 => y = 1
    FROM (SELECT x, rank() OVER () FROM t) WHERE x = 1 =>
    SELECT year(day) AS z, sum(y) FROM t WHERE z < 2000 GROUP BY ALL HAVING sum(y) > 1 => day < '2000-01-01'
    FROM u WHERE x = 1 AND EXISTS (FROM t WHERE y = 2 AND u.x = 3) UNION FROM 'in/t.parquet' WHERE x = 4 => x = 4; y = 2
    SELECT list_transform(l, lambda v: v + 1), l.apply(v -> v) FROM t WHERE x IN [1, 2] => x IN (1, 2)
    SELECT z: [v FOR v IN l] FROM t ASOF JOIN u ON t.at >= u.at WHERE x = 1 USING SAMPLE 1% ORDER BY 1 LIMIT 5% => x = 1
    COPY (FROM t WHERE x = 1) TO 'f' (FORMAT csv); PREPARE p AS FROM t WHERE y = $1 => x = 1; y = ?
    CREATE TEMP TABLE n AS FROM t WHERE x = 1; INSERT INTO n (a) SELECT x FROM t WHERE y = 1 => x = 1; y = 1
    DELETE FROM t WHERE x = 1; COMMIT; SET x = 1; CREATE VIEW v AS FROM t WHERE x = 1; COPY t FROM 'f' =>
";

fn cases() -> impl Iterator<Item = (&'static str, &'static str)> {
    CASES
        .lines()
        .filter_map(|line| line.rsplit_once("=>"))
        .map(|(text, terms)| (text.trim(), terms.trim()))
}

#[test]
fn texts_give_their_terms() {
    let wrong: Vec<_> = cases()
        .map(|(text, expected)| (text, expected, terms(text).unwrap()))
        .filter(|case| case.1 != case.2)
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn files_stand_for_the_table_that_fits_best() {
    let texts = [
        "FROM users WHERE x = 1 AND y = 1 AND name = 'a'",
        "FROM sales s, shops WHERE s.x = 2 AND shops.z = 3",
    ];
    let terms = |path: &str| -> Vec<String> {
        let log = read_texts(&texts, Names::Files(vec![path.into()])).unwrap();
        log.readings
            .into_iter()
            .map(|reading| reading.terms)
            .collect()
    };
    assert_eq!(terms("out.parquet"), ["", "x = 2"]);
    assert_eq!(terms("users/year=2024/*.parquet"), ["x = 1 AND y = 1", ""]);
}

#[test]
fn long_chains_and_deep_nesting_end_well() {
    let pieces = [
        "(",
        "NOT ",
        "- ",
        "f(",
        "[",
        "{a: ",
        "1 + ",
        "x = 1 OR ",
        "(x = 1 OR (y = 1 AND ",
        "x::INT + ",
        "CAST(",
        "CASE WHEN ",
        "INTERVAL ",
        "a.",
        "x::STRUCT(a ",
        "STRUCT(a ",
        "ARRAY<",
        "[]",
        "::INT",
        " IS NULL",
        "(SELECT ",
        "* FROM (",
        "FROM t UNION ",
        "t JOIN ",
        "t, ",
        "WITH a AS (",
        "x IN (",
        "x -> ",
        "EXPLAIN ",
        "(FROM t WHERE x = ",
        "position(",
        "; FROM t",
    ];
    // Less stack than any of DuckDB's threads has.
    let small_stack = std::thread::Builder::new().stack_size(256 << 10);
    let run = move || {
        for (start, piece) in ["", "x", "FROM ", "x::"]
            .into_iter()
            .flat_map(|start| pieces.map(|piece| (start, piece)))
        {
            for count in [30, 400, 5000] {
                let closing = ")".repeat(count * piece.matches('(').count());
                drop(terms(&format!("{start}{}1{closing}", piece.repeat(count))));
            }
        }
        assert_eq!(
            terms(&format!("x = 1{}", " OR x = 2".repeat(50_000))).unwrap(),
            "x IN (1, 2)"
        );
        assert_eq!(
            terms(&format!("y = 1 AND x = 1{}", "+1".repeat(300_000))).unwrap(),
            "y = 1"
        );
        let doubling: String = (0..60)
            .map(|at| format!(", c{} AS (SELECT *, * FROM c{at}, c{at})", at + 1))
            .collect();
        assert!(
            terms(&format!(
                "WITH c0 AS (FROM t){doubling} FROM c60 WHERE x = 1"
            ))
            .unwrap()
            .len()
                < 10_000
        );
    };
    small_stack.spawn(run).unwrap().join().unwrap();
}

#[test]
fn fuzz_filters() {
    let (texts, mut tally): (Vec<&str>, _) =
        (cases().map(|(text, _)| text).collect(), Tally::default());
    let extremes = [
        "99999999999999999999999999999999999999",
        "1e308",
        "0.00000000000000000000000000000000000001",
        "2147483647",
    ];
    for mut rng in generators(3000) {
        let [original, donor] = [(); 2].map(|()| texts[rng.usize(..texts.len())]);
        // Changing whole words gets past the parser more often than changing bytes.
        let text = if rng.bool() {
            String::from_utf8_lossy(&mutated(&mut rng, original.as_bytes(), donor.as_bytes()))
                .into_owned()
        } else {
            let (mut words, others): (Vec<&str>, Vec<&str>) = (
                original.split(' ').collect(),
                donor.split(' ').chain(extremes).collect(),
            );
            let at = rng.usize(..words.len());
            words[at] = others[rng.usize(..others.len())];
            words.join(" ")
        };
        // What is shown of a single scan reads as itself again.
        let shown = tally
            .count(terms(&text))
            .filter(|shown| !shown.contains(['?', ';']) && !shown.contains("false"));
        if let Some(shown) = shown.filter(|shown| !shown.contains("geom") && !shown.contains("'")) {
            assert_eq!(terms(&shown).unwrap(), shown, "{text}");
        }
    }
    tally.finish();
}
