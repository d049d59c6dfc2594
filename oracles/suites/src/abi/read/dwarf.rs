//! The compiler's debug information as a plain tree.

use gimli::{AttributeValue, DwTag, EndianSlice, Reader, RelocateReader, RunTimeEndian};
use object::{Object, ObjectSection};
use pinproof_scratch::build::normalized;
use rustc_hash::FxHashMap;
use std::error::Error;

pub struct Node {
    pub tag: DwTag,
    pub name: Option<String>,
    pub target: Option<usize>,
    pub size: Option<u64>,
    pub encoding: Option<gimli::DwAte>,
    pub bit_offset: u64,
    pub bit_size: Option<u64>,
    /// An enumerator's value, or an array's length.
    pub number: Option<i128>,
    pub is_declaration: bool,
    /// The file's path in the build, and the line. `None` in a system header.
    pub place: Option<(String, u32)>,
    pub children: Vec<usize>,
}

/// Nodes go by their offset.
pub struct Tree {
    pub nodes: FxHashMap<usize, Node>,
    pub top: Vec<usize>,
}

#[derive(Debug, Default)]
struct Relocations(object::read::RelocationMap);

impl gimli::Relocate for &Relocations {
    fn relocate_address(&self, offset: usize, value: u64) -> gimli::Result<u64> {
        Ok(self.0.relocate(offset as u64, value))
    }

    fn relocate_offset(&self, offset: usize, value: usize) -> gimli::Result<usize> {
        Ok(self.0.relocate(offset as u64, value as u64) as usize)
    }
}

impl Tree {
    /// Reads the one unit of an object file.
    pub fn of_object(bytes: &[u8]) -> Result<Self, Box<dyn Error>> {
        let file = object::File::parse(bytes)?;
        let sections = gimli::DwarfSections::load(|id| match file.section_by_name(id.name()) {
            Some(section) => object::Result::Ok((section.uncompressed_data()?, Relocations(section.relocation_map()?))),
            None => Ok(Default::default()),
        })?;
        let endian = if file.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
        let dwarf =
            sections.borrow(|(data, relocations)| RelocateReader::new(EndianSlice::new(data, endian), relocations));
        let unit = dwarf.unit(dwarf.units().next()?.ok_or("it is empty")?)?;
        Ok(Self::of_unit(unit.unit_ref(&dwarf))?)
    }

    fn of_unit<R: Reader<Offset = usize>>(unit: gimli::UnitRef<R>) -> gimli::Result<Self> {
        let (mut tree, files) = (Self { nodes: FxHashMap::default(), top: Vec::new() }, own_files(unit));
        let (mut entries, mut parents) = (unit.entries(), Vec::new());
        while let Some(entry) = entries.next_dfs()? {
            let offset = entry.offset().0;
            parents.truncate(entry.depth() as usize);
            match parents[..] {
                [] => {}
                [_] => tree.top.push(offset),
                [.., parent] => tree.nodes.get_mut(&parent).expect("a parent comes first").children.push(offset),
            }
            parents.push(offset);
            tree.nodes.insert(offset, node(unit, entry, &files));
        }
        Ok(tree)
    }
}

fn text<R: Reader>(unit: gimli::UnitRef<R>, value: AttributeValue<R>) -> Option<String> {
    Some(unit.attr_string(value).ok()?.to_string_lossy().ok()?.into_owned())
}

/// The files that are no system headers, by their number.
fn own_files<R: Reader>(unit: gimli::UnitRef<R>) -> FxHashMap<u64, String> {
    let Some(header) = unit.line_program.as_ref().map(|program| program.header()) else { return FxHashMap::default() };
    let path = |number: u64| {
        let file = header.file(number)?;
        // Folder 0 is the build's own.
        let folder = file.directory(header).filter(|_| file.directory_index() > 0).and_then(|name| text(unit, name));
        let path = std::path::Path::new(&folder.unwrap_or_default()).join(text(unit, file.path_name())?);
        path.is_relative().then(|| (number, normalized(&path.to_string_lossy())))
    };
    (0..=header.file_names().len() as u64).filter_map(path).collect()
}

fn node<R: Reader<Offset = usize>>(
    unit: gimli::UnitRef<R>,
    entry: &gimli::DebuggingInformationEntry<R>,
    files: &FxHashMap<u64, String>,
) -> Node {
    let unsigned = |name| entry.attr(name).and_then(|attribute| attribute.udata_value());
    let number = |name| match entry.attr_value(name)? {
        AttributeValue::Sdata(value) => Some(i128::from(value)),
        other => other.udata_value().map(i128::from),
    };
    let (size, bit_size) = (unsigned(gimli::DW_AT_byte_size), unsigned(gimli::DW_AT_bit_size));
    let start = 8 * unsigned(gimli::DW_AT_data_member_location).unwrap_or(0);
    // The older form counts from the high end of a bit-field's storage.
    let from_low_end =
        || u64::try_from(i128::from(start + 8 * size? - bit_size?) - number(gimli::DW_AT_bit_offset)?).ok();
    let file = match entry.attr_value(gimli::DW_AT_decl_file) {
        Some(AttributeValue::FileIndex(index)) => files.get(&index).cloned(),
        _ => None,
    };
    Node {
        tag: entry.tag(),
        name: entry.attr_value(gimli::DW_AT_name).and_then(|name| text(unit, name)),
        target: match entry.attr_value(gimli::DW_AT_type) {
            Some(AttributeValue::UnitRef(offset)) => Some(offset.0),
            _ => None,
        },
        size,
        encoding: match entry.attr_value(gimli::DW_AT_encoding) {
            Some(AttributeValue::Encoding(encoding)) => Some(encoding),
            _ => None,
        },
        bit_offset: unsigned(gimli::DW_AT_data_bit_offset).or_else(from_low_end).unwrap_or(start),
        bit_size,
        number: (number(gimli::DW_AT_const_value).or_else(|| number(gimli::DW_AT_count)))
            .or_else(|| Some(number(gimli::DW_AT_upper_bound)? + 1)),
        is_declaration: entry.has_attr(gimli::DW_AT_declaration),
        place: file.zip(unsigned(gimli::DW_AT_decl_line).map(|line| line as u32)),
        children: Vec::new(),
    }
}
