//! The one way to find the column or struct field that a user names.

/// The index of the path that `name` stands for. A path is a column and then the fields below it.
///
/// A name is written as it is, with dots between the steps, or with SQL's double quotes. Any letter case will do, but
/// the exact spelling wins, and then a column wins over a field: `a.b` is the column of that very name if there is one.
pub fn resolve<P: AsRef<[String]>>(paths: &[P], name: &str) -> Option<usize> {
    let unquoted = unquoted_steps(name);
    let is_named = |path: &[String], spell: fn(&str) -> String| {
        let has_steps = |steps: &Vec<String>| {
            steps
                .iter()
                .map(|step| spell(step))
                .eq(path.iter().map(|s| spell(s)))
        };
        spell(&path.join(".")) == spell(name) || unquoted.as_ref().is_some_and(has_steps)
    };
    let matches = paths
        .iter()
        .map(P::as_ref)
        .enumerate()
        .filter(|(_, path)| is_named(path, folded));
    matches
        .min_by_key(|(_, path)| (!is_named(path, str::to_owned), path.len()))
        .map(|(index, _)| index)
}

/// Whether [`resolve`] could find `name` in this column or below it. It spares reading the other columns.
pub fn may_name(name: &str, column: &str) -> bool {
    let column = folded(column);
    let starts_with_it = folded(name)
        .strip_prefix(&column)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    starts_with_it || unquoted_steps(name).is_some_and(|steps| folded(&steps[0]) == column)
}

/// What to tell a user whose name is none of the columns, with the cure for the usual wrong guesses.
pub fn no_such_column(name: &str, columns: &[impl AsRef<str>]) -> String {
    unknown_name(
        name,
        "",
        columns,
        ", or give the expression a name in a view or CTE",
    )
}

/// The same where only statistics are read, so that a view is no cure.
pub fn no_such_stored_column(name: &str, columns: &[impl AsRef<str>]) -> String {
    unknown_name(
        name,
        " in the footers",
        columns,
        ". An expression has no statistics unless it is stored as a column",
    )
}

fn unknown_name(
    name: &str,
    place: &str,
    columns: &[impl AsRef<str>],
    cure_for_expression: &str,
) -> String {
    let hint = if name.contains(['(', '+', '*', '/', ':']) {
        cure_for_expression
    } else if name.contains(',') {
        ", and pass several as a list, such as ['x', 'y']"
    } else {
        ""
    };
    let columns: Vec<&str> = columns.iter().map(AsRef::as_ref).collect();
    format!(
        "there is no column \"{}\"{place}; name one of {}{hint}",
        name.trim_matches('"'),
        columns.join(", ")
    )
}

fn folded(name: &str) -> String {
    name.chars().flat_map(char::to_lowercase).collect()
}

/// The steps of a name such as `"a.b".c`; `None` if it has no quotes, or leaves one open.
pub fn unquoted_steps(name: &str) -> Option<Vec<String>> {
    let (mut steps, mut is_quoted) = (vec![String::new()], false);
    let mut letters = name.contains('"').then(|| name.chars().peekable())?;
    while let Some(letter) = letters.next() {
        match letter {
            '"' if !is_quoted || letters.next_if_eq(&'"').is_none() => is_quoted = !is_quoted,
            '.' if !is_quoted => steps.push(String::new()),
            _ => steps.last_mut()?.push(letter),
        }
    }
    (!is_quoted).then_some(steps)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exact_spellings_and_whole_columns_win() {
        let paths = [
            &["a", "b"][..],
            &["a.b"],
            &["É"],
            &["é"],
            &["s", "x.y"],
            &["say \"x\""],
        ];
        let paths: Vec<Vec<String>> = paths
            .iter()
            .map(|path| path.iter().map(|&step| step.into()).collect())
            .collect();
        let names = [
            "a.b",
            "A.B",
            "\"a\".b",
            "é",
            "É",
            "S.X.y",
            "s.\"x.y\"",
            "say \"x\"",
            "\"say \"\"x\"\"\"",
        ];
        for (name, expected) in names.into_iter().zip([1, 1, 0, 3, 2, 4, 4, 5, 5]) {
            assert_eq!(resolve(&paths, name), Some(expected), "{name}");
            assert!(
                may_name(name, &paths[expected][0]) && !may_name(name, "sa"),
                "{name}"
            );
        }
        assert_eq!(
            [resolve(&paths, "a"), resolve(&paths, "\"a.b")],
            [None, None]
        );
    }
}
