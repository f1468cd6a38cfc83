//! Finds the leaves of a schema whose statistics a name stands for.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::host::{Factory, Result, TypeId};
use crate::pruning::resolve;
use crate::sql::keys::bounds::extent_fields;

/// The columns of a file or a table.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Schema<'a> {
    /// Depth first, as in a footer.
    #[serde(borrow)]
    pub elements: Vec<Element<'a>>,
    pub coverings: Vec<Covering>,
}

/// A column, or a part of one.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Element<'a> {
    #[serde(borrow)]
    pub name: Cow<'a, str>,
    pub children: usize,
    pub is_repeated: bool,
    #[serde(borrow)]
    pub sql_type: Cow<'a, str>,
    /// Only a table's columns have one.
    pub collation: Option<String>,
}

/// GeoParquet's statement that four other leaves hold the box of each geometry in a column.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Covering {
    column: String,
    /// The paths of xmin, ymin, xmax and ymax.
    sides: [Vec<String>; 4],
}

/// Which of a leaf's statistics to read.
#[derive(Clone, Copy, PartialEq)]
pub enum Stored {
    Values,
    BoxX,
    BoxY,
}

/// Where the minimum and the maximum of an axis are stored.
#[derive(Clone)]
pub struct Place<'a> {
    pub leaves: [usize; 2],
    pub stored: Stored,
    pub sql_type: &'a str,
}

/// What a name stands for in one schema.
pub struct Target<'a> {
    /// As the schema spells it.
    pub path: Vec<String>,
    pub sql_type: &'a str,
    pub collation: Option<&'a str>,
    /// The places of each axis, of which the first with statistics counts. A geometry, a box or a point has two
    /// axes, and a list, a map or any other struct has none.
    pub axes: Vec<Vec<Place<'a>>>,
    /// 0 or 1 if the name is that of a geometry or a box followed by `.x` or `.y`.
    pub only_axis: Option<usize>,
}

/// An element in its place in the tree.
struct Node<'a> {
    element: &'a Element<'a>,
    path: Vec<String>,
    /// Its number among the leaves, if it is one with a value for each row.
    leaf: Option<usize>,
    children: Vec<usize>,
    is_in_list: bool,
}

/// The names of the two axes of a geometry, a box or a point.
pub const AXIS_NAMES: [&str; 2] = ["x", "y"];

impl Schema<'_> {
    /// The path and the type of each leaf that has a value for each row.
    pub fn leaves(&self) -> Vec<(Vec<String>, &str)> {
        let leaves = self.nodes().into_iter().filter(|node| node.leaf.is_some());
        leaves
            .map(|node| (node.path.clone(), node.sql_type()))
            .collect()
    }

    /// `None` if the schema has nothing of this name.
    pub fn target(&self, factory: Factory, name: &str) -> Result<Option<Target<'_>>> {
        let nodes = self.nodes();
        let mut paths: Vec<_> = nodes.iter().map(|node| node.path.clone()).collect();
        paths.extend(
            nodes
                .iter()
                .flat_map(|node| AXIS_NAMES.map(|axis| [&node.path[..], &[axis.into()]].concat())),
        );
        let Some(found) = resolve(&paths, name) else {
            return Ok(None);
        };
        let (node, only_axis) = match found.checked_sub(nodes.len()) {
            Some(axis) => (&nodes[axis / 2], Some(axis % 2)),
            None => (&nodes[found], None),
        };
        let mut axes = self.axes(factory, &nodes, node)?;
        match only_axis {
            Some(axis) if axes.len() == 2 => axes = vec![axes.swap_remove(axis)],
            Some(_) => return Ok(None),
            None => {}
        }
        let (path, collation) = (node.path.clone(), node.element.collation.as_deref());
        Ok(Some(Target {
            path,
            sql_type: node.sql_type(),
            collation,
            axes,
            only_axis,
        }))
    }

    fn axes<'a>(
        &self,
        factory: Factory,
        nodes: &[Node<'a>],
        node: &Node<'a>,
    ) -> Result<Vec<Vec<Place<'a>>>> {
        let mut planes = Vec::new();
        if let Some(leaf) = node.leaf.filter(|_| node.sql_type() == "GEOMETRY") {
            planes.push([Stored::BoxX, Stored::BoxY].map(|stored| Place {
                leaves: [leaf; 2],
                stored,
                sql_type: "DOUBLE",
            }));
        }
        planes.extend(node.box_fields(factory, nodes)?.and_then(plane));
        if let Some(covering) = self
            .coverings
            .iter()
            .find(|covering| node.path == [&*covering.column])
        {
            planes.extend(plane(
                covering
                    .sides
                    .each_ref()
                    .map(|side| nodes.iter().find(|node| node.path == *side)),
            ));
        }
        Ok(match node.leaf {
            _ if !planes.is_empty() => (0..2)
                .map(|axis| planes.iter().map(|plane| plane[axis].clone()).collect())
                .collect(),
            Some(leaf) => {
                vec![vec![Place {
                    leaves: [leaf; 2],
                    stored: Stored::Values,
                    sql_type: &node.element.sql_type,
                }]]
            }
            None => Vec::new(),
        })
    }

    fn nodes(&self) -> Vec<Node<'_>> {
        let (mut nodes, mut leaves) = (Vec::<Node>::new(), 0..);
        // The structs and lists that the next element may lie in, outermost first.
        let mut open: Vec<usize> = Vec::new();
        for (index, element) in self.elements.iter().enumerate() {
            while open
                .pop_if(|&mut node| nodes[node].children.len() == nodes[node].element.children)
                .is_some()
            {}
            let (mut path, mut is_in_list) = (Vec::new(), element.is_repeated);
            if let Some(parent) = open.last().map(|&parent| &mut nodes[parent]) {
                parent.children.push(index);
                (path, is_in_list) = (parent.path.clone(), is_in_list || parent.is_in_list);
            }
            path.push(element.name.to_string());
            let leaf = if element.children == 0 {
                leaves.next().filter(|_| !is_in_list)
            } else {
                None
            };
            nodes.push(Node {
                element,
                path,
                leaf,
                children: Vec::new(),
                is_in_list,
            });
            open.push(index);
        }
        nodes
    }
}

impl<'a> Node<'a> {
    /// A geometry's own type may spell out its whole reference system.
    fn sql_type(&self) -> &'a str {
        let sql_type = &self.element.sql_type;
        if sql_type.starts_with("GEOMETRY(") && sql_type.ends_with(')') {
            "GEOMETRY"
        } else {
            sql_type
        }
    }

    /// The xmin, ymin, xmax and ymax of a struct that is a box, or a point with the fields x and y.
    fn box_fields<'n>(
        &self,
        factory: Factory,
        nodes: &'n [Self],
    ) -> Result<Option<[Option<&'n Self>; 4]>> {
        let parsed = self
            .element
            .sql_type
            .starts_with("STRUCT")
            .then(|| factory.parse(&self.element.sql_type).ok());
        let Some(logical_type) = parsed
            .flatten()
            .filter(|parsed| parsed.id() == TypeId::Struct)
        else {
            return Ok(None);
        };
        let fields = logical_type.fields()?;
        let [x, y] = AXIS_NAMES.map(|axis| {
            fields.iter().position(|(name, field)| {
                name.eq_ignore_ascii_case(axis) && field.id().is_numeric()
            })
        });
        let sides = extent_fields(&logical_type)?.map_or([x, y, x, y], |sides| sides.map(Some));
        Ok(Some(
            sides.map(|side| Some(&nodes[*self.children.get(side?)?])),
        ))
    }
}

/// The places of x and y, given the leaves xmin, ymin, xmax and ymax.
fn plane<'a>([xmin, ymin, xmax, ymax]: [Option<&Node<'a>>; 4]) -> Option<[Place<'a>; 2]> {
    let place = |min: &Node<'a>, max: &Node<'a>| {
        // Both ends are read as one type.
        let sql_type = if min.element.sql_type == max.element.sql_type {
            &*min.element.sql_type
        } else {
            "DOUBLE"
        };
        Some(Place {
            leaves: [min.leaf?, max.leaf?],
            stored: Stored::Values,
            sql_type,
        })
    };
    Some([place(xmin?, xmax?)?, place(ymin?, ymax?)?])
}

/// The coverings that a footer's `geo` key declares; none if that is not valid.
pub fn coverings(geo: &[u8]) -> Vec<Covering> {
    #[derive(Deserialize)]
    struct Geo {
        columns: BTreeMap<String, Column>,
    }
    #[derive(Deserialize)]
    struct Column {
        #[serde(default)]
        covering: serde_json::Value,
    }
    let declared = |(column, Column { covering })| {
        let side = |name: &str| Vec::deserialize(&covering["bbox"][name]).ok();
        Some(Covering {
            column,
            sides: [side("xmin")?, side("ymin")?, side("xmax")?, side("ymax")?],
        })
    };
    serde_json::from_slice::<Geo>(geo)
        .map_or_default(|geo| geo.columns.into_iter().filter_map(declared).collect())
}
