//! A leaf of a schema, which is a column as it is stored, and how a job's path finds one.

use parquet::basic::{ConvertedType, LogicalType, Repetition, Type as PhysicalType};
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor, Type, TypePtr};

use super::column::spelling::ValueType;
use crate::message::display::Excerpt;

/// How many names a message lists.
const LISTED: usize = 40;

#[derive(Clone, Copy, PartialEq)]
pub struct Leaf {
    pub physical: PhysicalType,
    /// The bytes of each value, unless they differ in length. A Boolean is given out as one.
    pub width: Option<usize>,
    /// The highest repetition level and definition level. Only an entry at the latter has a value.
    pub levels: [u32; 2],
    pub value_type: ValueType,
    /// Whether the job reads the values only as numbers, so that their cells may be terms.
    pub gives_terms: bool,
}

impl Leaf {
    pub fn of(column: &ColumnDescriptor) -> Self {
        let width = match column.physical_type() {
            PhysicalType::BOOLEAN => Some(1),
            PhysicalType::INT32 | PhysicalType::FLOAT => Some(4),
            PhysicalType::INT64 | PhysicalType::DOUBLE => Some(8),
            PhysicalType::INT96 => Some(12),
            PhysicalType::FIXED_LEN_BYTE_ARRAY => Some(column.type_length().max(0) as usize),
            PhysicalType::BYTE_ARRAY => None,
        };
        let levels = [column.max_rep_level(), column.max_def_level()].map(|it| it as u32);
        Self {
            physical: column.physical_type(),
            width,
            levels,
            value_type: ValueType::of(column, width),
            gives_terms: false,
        }
    }
}

/// The leaf that a path names.
#[derive(Clone, PartialEq)]
pub struct LeafPath {
    pub index: usize,
    pub leaf: Leaf,
    /// The index of the element in each list on the way.
    pub elements: Vec<u64>,
}

/// How far a path has got, if it names no leaf.
pub enum PathFault<'a> {
    Unknown,
    /// The path ends at a list, or goes on there with something that is no index.
    List,
    /// The path ends at a struct with these fields.
    Struct(&'a [TypePtr]),
}

impl LeafPath {
    pub fn find<'a>(
        schema: &'a SchemaDescriptor,
        names: &[Vec<u8>],
    ) -> Result<Self, PathFault<'a>> {
        let mut elements = Vec::new();
        let found = find_field(schema.root_schema().get_fields(), names, &mut elements)?;
        let mut columns = schema.columns().iter().enumerate();
        let (index, column) = (columns.find(|(_, it)| std::ptr::eq(it.self_type(), found)))
            .ok_or(PathFault::Unknown)?;
        Ok(Self { index, leaf: Leaf::of(column), elements })
    }
}

/// Follows `names` from one of `fields`. As in JSON, a dot may also be part of a name.
fn find_field<'a>(
    fields: &'a [TypePtr],
    names: &[Vec<u8>],
    elements: &mut Vec<u64>,
) -> Result<&'a Type, PathFault<'a>> {
    let (mut fault, lists) = (PathFault::Unknown, elements.len());
    for count in 1..=names.len() {
        let name = names[..count].join(&b'.');
        let Some(field) = fields.iter().find(|it| it.name().as_bytes() == name) else { continue };
        elements.truncate(lists);
        match find_within(field, is_repeated(field), &names[count..], elements) {
            Ok(leaf) => return Ok(leaf),
            Err(own) => fault = own,
        }
    }
    Err(fault)
}

/// Follows `names` from `node`. If that `is_a_list` itself, the first name is an index.
fn find_within<'a>(
    node: &'a Type,
    is_a_list: bool,
    names: &[Vec<u8>],
    elements: &mut Vec<u64>,
) -> Result<&'a Type, PathFault<'a>> {
    if let Some(element) = if is_a_list { Some(node) } else { element_of(node) } {
        let (first, rest) = names.split_first().ok_or(PathFault::List)?;
        let index = str::from_utf8(first).ok().and_then(|digits| digits.parse().ok());
        elements.push(index.ok_or(PathFault::List)?);
        return find_within(element, false, rest, elements);
    }
    match (node.is_group(), names.is_empty()) {
        (true, true) => Err(PathFault::Struct(node.get_fields())),
        (true, false) => find_field(node.get_fields(), names, elements),
        (false, true) => Ok(node),
        (false, false) => Err(PathFault::Unknown),
    }
}

fn is_repeated(node: &Type) -> bool {
    let info = node.get_basic_info();
    info.has_repetition() && info.repetition() == Repetition::REPEATED
}

/// Returns the element of a list or the entry of a map. Older writers left out the
/// group around the element, which the format's rules for backward compatibility tell by its name.
fn element_of(node: &Type) -> Option<&Type> {
    let (info, fields) = (node.get_basic_info(), node.is_group().then(|| node.get_fields())?);
    let is_a_list = info.converted_type() == ConvertedType::LIST
        || info.logical_type_ref() == Some(&LogicalType::List);
    let is_a_map =
        matches!(info.converted_type(), ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE)
            || info.logical_type_ref() == Some(&LogicalType::Map);
    let [repeated] = fields else { return None };
    if !(is_a_list || is_a_map) || !is_repeated(repeated) {
        return None;
    }
    let is_old = ["array", &format!("{}_tuple", node.name())].contains(&repeated.name());
    match repeated.is_group().then(|| repeated.get_fields()) {
        Some([only]) if is_a_list && !is_old && !is_repeated(only) => Some(only),
        _ => Some(repeated),
    }
}

/// Lists the names of `fields` for a message.
pub fn list_names(fields: &[TypePtr]) -> String {
    let names = fields.iter().take(LISTED).map(|it| Excerpt(it.name().as_bytes()).to_string());
    let more = fields.len().checked_sub(LISTED).filter(|&more| more > 0);
    Vec::from_iter(names).join(", ")
        + &more.map_or(String::new(), |more| format!(" and {more} more"))
}
