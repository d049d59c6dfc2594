//! Types and layouts, as the compiler describes them.

use super::dwarf::{Node, Tree};
use crate::abi::surface::{Call, Field, Shape, Type};
use gimli::constants as dw;
use rustc_hash::FxHashMap;

/// A variable with this prefix points to the symbol of the same name. An unused prototype leaves no trace otherwise.
pub const POINTER_PREFIX: &str = "pinproof_to_";

/// A field that holds one value, with the names that the value can have.
pub struct Leaf {
    pub path: String,
    pub enumerators: Vec<(String, i128)>,
}

pub struct Types {
    tree: Tree,
    /// A struct, union or enum without a tag goes by its first typedef.
    borrowed_names: FxHashMap<usize, String>,
    /// The type of each symbol.
    symbols: FxHashMap<String, usize>,
}

fn is_record(node: &Node) -> bool {
    matches!(node.tag, dw::DW_TAG_structure_type | dw::DW_TAG_union_type | dw::DW_TAG_class_type)
}

fn is_tagged(node: &Node) -> bool {
    is_record(node) || node.tag == dw::DW_TAG_enumeration_type
}

fn qualifier(node: &Node) -> Option<&'static str> {
    match node.tag {
        dw::DW_TAG_const_type => Some("const"),
        dw::DW_TAG_volatile_type => Some("volatile"),
        dw::DW_TAG_restrict_type => Some("restrict"),
        _ => None,
    }
}

fn plain(written: String, meaning: String) -> Type {
    Type { written, meaning, ..Type::default() }
}

impl Types {
    pub fn new(tree: Tree) -> Self {
        let (mut borrowed_names, mut symbols) = (FxHashMap::default(), FxHashMap::default());
        for node in tree.top.iter().map(|id| &tree.nodes[id]) {
            let (Some(name), Some(id)) = (&node.name, node.target) else { continue };
            let target = &tree.nodes[&id];
            if node.tag == dw::DW_TAG_typedef && is_tagged(target) && target.name.is_none() {
                borrowed_names.entry(id).or_insert_with(|| name.clone());
            }
            symbols.extend(name.strip_prefix(POINTER_PREFIX).map(str::to_owned).zip(target.target));
        }
        Self { tree, borrowed_names, symbols }
    }

    fn node(&self, id: usize) -> &Node {
        &self.tree.nodes[&id]
    }

    fn children(&self, id: usize, tag: gimli::DwTag) -> impl Iterator<Item = &Node> {
        self.node(id).children.iter().map(|child| self.node(*child)).filter(move |child| child.tag == tag)
    }

    fn name(&self, id: usize) -> Option<&String> {
        self.node(id).name.as_ref().or(self.borrowed_names.get(&id))
    }

    pub fn of_symbol(&self, name: &str) -> Option<Type> {
        self.symbols.get(name).map(|id| self.describe(Some(*id)))
    }

    /// The types that the subject's headers define: each with its name and place.
    pub fn defined(&self) -> Vec<(String, Shape, (String, u32))> {
        let (mut found, mut waiting) = (Vec::new(), self.tree.top.clone());
        while let Some(id) = waiting.pop() {
            let node = self.node(id);
            let Some(place) = node.place.as_ref().filter(|_| !node.is_declaration) else { continue };
            let mut add = |name: &String, shape| found.push((name.clone(), shape, place.clone()));
            let size = node.size.unwrap_or(0);
            match (node.tag, self.name(id)) {
                (dw::DW_TAG_typedef, Some(name)) => add(name, Shape::Typedef(self.describe(node.target))),
                (dw::DW_TAG_enumeration_type, Some(name)) => add(name, Shape::Enum { size, values: self.values(id) }),
                (dw::DW_TAG_enumeration_type, None) => {
                    self.values(id).iter().for_each(|(name, value)| add(name, Shape::Constant(value.to_string())));
                }
                (tag, name) if is_record(node) => {
                    // C puts the types inside a struct beside it.
                    waiting.extend(&node.children);
                    let fields = self.fields(id, "", 0);
                    if let Some(name) = name.filter(|_| !fields.is_empty()) {
                        add(name, Shape::Record { is_union: tag == dw::DW_TAG_union_type, size, fields });
                    }
                }
                _ => {}
            }
        }
        found
    }

    fn values(&self, id: usize) -> Vec<(String, i128)> {
        self.children(id, dw::DW_TAG_enumerator).filter_map(|value| value.name.clone().zip(value.number)).collect()
    }

    fn members(&self, id: usize) -> impl Iterator<Item = &Node> {
        self.children(id, dw::DW_TAG_inheritance)
            .chain(self.children(id, dw::DW_TAG_member))
            .filter(|member| !member.is_declaration)
    }

    fn fields(&self, id: usize, prefix: &str, start: u64) -> Vec<Field> {
        let of_member = |member: &Node| {
            let (name, bit_offset) =
                (format!("{prefix}{}", member.name.as_deref().unwrap_or_default()), start + member.bit_offset);
            let is_inlined =
                |id: &usize| is_record(self.node(*id)) && (self.name(*id).is_none() || member.name.is_none());
            if let Some(inner) = member.target.filter(is_inlined) {
                return self.fields(inner, &if member.name.is_some() { name + "." } else { name }, bit_offset);
            }
            let mut of = self.describe(member.target);
            if let Some(bits) = member.bit_size {
                of =
                    Type { written: format!("{}:{bits}", of.written), meaning: format!("{}:{bits}", of.meaning), ..of };
            }
            vec![Field { name, of, bit_offset }]
        };
        self.members(id).flat_map(of_member).collect()
    }

    fn describe(&self, id: Option<usize>) -> Type {
        let Some(id) = id else { return plain("void".into(), "void".into()) };
        let node = self.node(id);
        let (name, inner) = (self.name(id).cloned(), || self.describe(node.target));
        if let Some(qualifier) = qualifier(node) {
            let inner = inner();
            let parts =
                if inner.written.ends_with('*') { [&inner.written, qualifier] } else { [qualifier, &inner.written] };
            return Type { written: parts.join(" "), is_const: inner.is_const || qualifier == "const", ..inner };
        }
        match node.tag {
            dw::DW_TAG_typedef => {
                let (mut inner, written) = (inner(), name.unwrap_or_default());
                inner.aliases.splice(..0, node.place.is_some().then(|| written.clone()));
                Type { written, call: None, ..inner }
            }
            dw::DW_TAG_base_type => {
                let (name, bits) = (name.unwrap_or_default(), 8 * node.size.unwrap_or(0));
                let meaning = match node.encoding {
                    Some(dw::DW_ATE_signed | dw::DW_ATE_signed_char) if name != "char" => format!("int{bits}"),
                    Some(dw::DW_ATE_unsigned | dw::DW_ATE_unsigned_char) if name != "char" => format!("uint{bits}"),
                    _ => name.clone(),
                };
                plain(name, meaning)
            }
            dw::DW_TAG_pointer_type | dw::DW_TAG_reference_type | dw::DW_TAG_rvalue_reference_type => {
                let (inner, mark) = (inner(), if node.tag == dw::DW_TAG_pointer_type { '*' } else { '&' });
                let call = inner.call.filter(|_| !inner.meaning.ends_with('*'));
                let (written, meaning) = (format!("{} {mark}", inner.written), format!("{}*", inner.meaning));
                let const_pointees = [vec![inner.is_const], inner.const_pointees].concat();
                Type { written, meaning, call, is_const: false, const_pointees, ..inner }
            }
            dw::DW_TAG_array_type => {
                let length = |range: &Node| range.number.map_or("[]".into(), |length| format!("[{length}]"));
                let (inner, lengths) =
                    (inner(), self.children(id, dw::DW_TAG_subrange_type).map(length).collect::<String>());
                Type { written: inner.written + &lengths, meaning: inner.meaning + &lengths, call: None, ..inner }
            }
            dw::DW_TAG_subroutine_type => self.function(id),
            _ => {
                let field = |field: &Field| format!("{} at {}; ", field.of.declaring(&field.name, ""), field.offset());
                let members = || self.fields(id, "", 0).iter().map(field).collect::<String>();
                let tag = name.clone().filter(|_| is_tagged(node));
                let name = name.unwrap_or_else(|| format!("{{ {}{} bytes }}", members(), node.size.unwrap_or(0)));
                Type { tag, ..plain(name.clone(), name) }
            }
        }
    }

    fn function(&self, id: usize) -> Type {
        let fixed = self.children(id, dw::DW_TAG_formal_parameter).map(|parameter| self.describe(parameter.target));
        let more = self.children(id, dw::DW_TAG_unspecified_parameters).map(|_| plain("...".into(), "...".into()));
        let parameters = fixed.chain(more).map(|of| (String::new(), of)).collect();
        let call = Call { result: self.describe(self.node(id).target), parameters };
        let told = |part: fn(&Type) -> &str| {
            let parameters: Vec<&str> = call.parameters.iter().map(|(_, of)| part(of)).collect();
            format!("{} ({})", part(&call.result), parameters.join(", "))
        };
        let spelled = plain(told(|of| &of.written), told(|of| &of.meaning));
        Type { call: Some(Box::new(call)), ..spelled }
    }

    /// The type behind typedefs and qualifiers.
    fn underlying(&self, id: usize) -> Option<usize> {
        let node = self.node(id);
        if node.tag == dw::DW_TAG_typedef || qualifier(node).is_some() {
            self.underlying(node.target?)
        } else {
            Some(id)
        }
    }

    /// The fields of a function's result, if that is a struct.
    pub fn leaves_of_result(&self, function: &str) -> Option<Vec<Leaf>> {
        let result = self.underlying(self.node(*self.symbols.get(function)?).target?)?;
        (self.node(result).tag == dw::DW_TAG_structure_type).then(|| self.leaves(result, ""))
    }

    fn leaves(&self, id: usize, prefix: &str) -> Vec<Leaf> {
        let of_member = |member: &Node| match (member.target.and_then(|id| self.underlying(id)), &member.name) {
            (None, _) => Vec::new(),
            (Some(inner), None) => self.leaves(inner, prefix),
            (Some(inner), Some(name)) if self.node(inner).tag == dw::DW_TAG_structure_type => {
                self.leaves(inner, &format!("{prefix}{name}."))
            }
            (Some(inner), Some(name)) => {
                vec![Leaf { path: format!("{prefix}{name}"), enumerators: self.values(inner) }]
            }
        };
        self.members(id).flat_map(of_member).collect()
    }
}
