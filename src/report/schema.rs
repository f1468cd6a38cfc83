//! Finds the leaves of a Parquet schema that a name stands for.

use std::collections::HashMap;

#[derive(Debug, thiserror::Error)]
pub enum SchemaError {
    #[error("there is no column \"{name}\" in the footers; name one of {known}")]
    Unknown { name: String, known: String },
    #[error(
        "the column \"{name}\" is {of}, which has no minimum and maximum; name a number, time, string or geometry, or \
         a struct's field as in bbox.xmin"
    )]
    Unordered { name: String, of: String },
    #[error("the column \"{name}\" is {types} in different files; report on files that agree")]
    Mixed { name: String, types: String },
}

impl SchemaError {
    pub fn unknown(name: &str, schema: &[Element]) -> Self {
        const SHOWN: usize = 30;
        let mut paths: Vec<_> = nodes(schema).into_iter().filter(Node::has_statistics).map(|node| node.path).collect();
        if paths.len() > SHOWN {
            paths.splice(SHOWN.., ["...".into()]);
        }
        Self::Unknown { name: name.into(), known: paths.join(", ") }
    }
}

/// A schema lists these depth first, starting with its root.
#[derive(Clone, Copy, PartialEq)]
pub struct Element<'a> {
    pub name: &'a str,
    pub children: usize,
    pub is_repeated: bool,
    pub sql_type: &'a str,
}

/// Which of a leaf's statistics to read.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Values,
    X,
    Y,
}

/// Where the minimum and the maximum of an axis come from.
#[derive(Clone)]
pub struct Source<'a> {
    pub name: String,
    pub leaves: [usize; 2],
    pub part: Part,
    pub sql_type: &'a str,
}

#[derive(Clone)]
pub struct Target<'a> {
    /// As the file spells it.
    pub name: String,
    /// The number of structs that it lies in, which tells the field `"a"."b"` from the column `"a.b"`.
    pub depth: usize,
    pub sql_type: &'a str,
    /// Empty for a list, a map or a struct that is not a box.
    pub sources: Vec<Source<'a>>,
}

struct Node<'a> {
    path: String,
    depth: usize,
    sql_type: &'a str,
    leaf: Option<usize>,
    is_in_list: bool,
}

impl Node<'_> {
    fn has_statistics(&self) -> bool {
        self.leaf.is_some() && !self.is_in_list
    }
}

fn nodes<'a>(schema: &[Element<'a>]) -> Vec<Node<'a>> {
    let (mut nodes, mut leaves) = (Vec::<Node>::new(), 0..);
    // The parent of each element that is yet to come, the next one last.
    let mut parents: Vec<usize> = Vec::new();
    for element in schema.iter().skip(1) {
        let parent = parents.pop().map(|parent| &nodes[parent]);
        let node = Node {
            path: parent.map_or(element.name.into(), |parent| format!("{}.{}", parent.path, element.name)),
            depth: parent.map_or(0, |parent| parent.depth + 1),
            sql_type: element.sql_type,
            leaf: if element.children == 0 { leaves.next() } else { None },
            is_in_list: element.is_repeated || parent.is_some_and(|parent| parent.is_in_list),
        };
        parents.extend(std::iter::repeat_n(nodes.len(), element.children.min(schema.len())));
        nodes.push(node);
    }
    nodes
}

/// Everything in a schema that has a name. A geometry or a box is there as a whole, and as NAME.x and NAME.y.
fn targets<'a>(schema: &[Element<'a>]) -> Vec<Target<'a>> {
    let nodes = nodes(schema);
    let leaves: HashMap<_, _> =
        nodes.iter().filter(|node| node.has_statistics()).map(|node| (folded(&node.path), node)).collect();
    let (mut targets, mut axes) = (Vec::new(), Vec::new());
    for node @ Node { path, sql_type, .. } in &nodes {
        let axis = |(axis, part)| {
            let name = format!("{path}.{axis}");
            if let Some(leaf) = node.leaf {
                return Some(Source { name, leaves: [leaf; 2], part, sql_type: "DOUBLE" });
            }
            let [min, max] = ["min", "max"].map(|end| leaves.get(&folded(&format!("{name}{end}"))));
            Some(Source { name, leaves: [min?.leaf?, max?.leaf?], part: Part::Values, sql_type: min?.sql_type })
        };
        let sources = match node.leaf {
            _ if node.is_in_list => Vec::new(),
            Some(leaf) if !sql_type.starts_with("GEOMETRY") => {
                vec![Source { name: path.clone(), leaves: [leaf; 2], part: Part::Values, sql_type }]
            }
            _ => [("x", Part::X), ("y", Part::Y)].map(axis).into_iter().collect::<Option<_>>().unwrap_or_default(),
        };
        if sources.len() == 2 {
            axes.extend(sources.iter().map(|source| Target {
                name: source.name.clone(),
                depth: node.depth + 1,
                sql_type: source.sql_type,
                sources: vec![source.clone()],
            }));
        }
        // A geometry's type may spell out its whole reference system.
        let sql_type = if sql_type.starts_with("GEOMETRY(") { "GEOMETRY" } else { sql_type };
        targets.push(Target { name: path.clone(), depth: node.depth, sql_type, sources });
    }
    targets.append(&mut axes);
    targets
}

/// A name without its letter case and its quoting.
fn folded(name: &str) -> String {
    name.chars().filter(|letter| !matches!(letter, '"' | '\'' | '\\')).flat_map(char::to_lowercase).collect()
}

/// The exact spelling if the schema has it, and otherwise any letter case, with or without SQL's quotes.
pub fn resolve<'a>(schema: &[Element<'a>], name: &str) -> Option<Target<'a>> {
    let (wanted, depth) = (folded(name), name.matches("\".\"").count());
    let matches = targets(schema).into_iter().filter(|target| folded(&target.name) == wanted);
    matches.min_by_key(|target| (target.name != name, target.depth.abs_diff(depth)))
}

/// Whether some name within `request` could need the leaf at a path, whose steps DuckDB joins with commas.
pub fn may_name(request: &str, path: &str) -> bool {
    folded(request).contains(&folded(path.split_once(", ").map_or(path, |(column, _)| column)))
}
