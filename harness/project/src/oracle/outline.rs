//! A source file as declarations: what each is called, what it mentions, and where its text is.

use std::collections::BTreeSet;
use std::ops::Range;
use tree_sitter::{Language, Node, Parser};

pub const LANGUAGES: &str = "Dart, Python, Rust, C or C++";

/// Kinds of node, in all the grammars, that hold declarations in their `body`.
const TYPES: &[&str] = &[
    "class_declaration",
    "mixin_declaration",
    "extension_declaration",
    "class_definition",
    "struct_item",
    "class_specifier",
    "struct_specifier",
];
const BLOCKS: &[&str] = &["impl_item"];
const SCOPES: &[&str] = &["mod_item", "namespace_definition"];
const IMPORTS: &[&str] = &[
    "import_or_export",
    "import_statement",
    "import_from_statement",
    "future_import_statement",
    "use_declaration",
    "preproc_include",
];
/// Nodes that belong to the declaration after them.
const LEADING: &[&str] = &["attribute_item", "annotation"];
/// The fields that lead from a declaration to its name, and the nodes that lead there without one.
const NAMING_FIELDS: &[&str] = &["alias", "name", "declarator", "left", "definition", "signature"];
const WRAPPERS: &[&str] = &[
    "member_declaration",
    "declaration",
    "method_signature",
    "top_level_variable_declaration",
    "identifier_list",
    "initialized_identifier_list",
    "static_final_declaration_list",
    "expression_statement",
    "pattern_list",
    "template_declaration",
    "reference_declarator",
    "if_statement",
    "elif_clause",
    "else_clause",
    "try_statement",
    "except_clause",
    "finally_clause",
    "with_statement",
    "block",
    "dotted_name",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    Import,
    /// A class or struct.
    Type,
    /// More members of a type that is declared elsewhere.
    Block,
    /// A module or namespace.
    Scope,
}

pub struct Item {
    /// With the comments before it and the punctuation after it.
    pub range: Range<usize>,
    pub role: Role,
    pub names: Vec<String>,
    /// Outside its members.
    pub mentions: BTreeSet<String>,
    /// Its tokens outside its members, without comments and spacing.
    pub code: String,
    /// The names that it uses when the file is loaded, if it is a statement or has decorators.
    pub effects: BTreeSet<String>,
    pub members: Vec<Item>,
}

impl Item {
    /// Itself and its members, at any depth.
    pub fn with_members(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.members.iter().flat_map(Self::with_members)).collect()
    }
}

fn language(path: &str) -> Option<Language> {
    Some(match path.rsplit_once('.')?.1 {
        "dart" => tree_sitter_dart::LANGUAGE.into(),
        "py" => tree_sitter_python::LANGUAGE.into(),
        "rs" => tree_sitter_rust::LANGUAGE.into(),
        "c" | "cc" | "cpp" | "cxx" | "h" | "hh" | "hpp" => tree_sitter_cpp::LANGUAGE.into(),
        _ => return None,
    })
}

/// `None` for a file in another language.
pub fn outline(path: &str, text: &str) -> Option<Vec<Item>> {
    let mut parser = Parser::new();
    parser.set_language(&language(path)?).expect("the grammars fit the library");
    Some(items(parser.parse(text, None)?.root_node(), text))
}

fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

fn items(parent: Node, text: &str) -> Vec<Item> {
    let (mut found, mut start): (Vec<Item>, _) = (Vec::new(), None);
    for node in children(parent) {
        if node.kind().contains("comment") || LEADING.contains(&node.kind()) {
            start = start.or(Some(node.start_byte()));
        } else if node.is_named() {
            found.push(item(node, start.take().unwrap_or(node.start_byte()), text));
        } else if let Some(last) = found.last_mut().filter(|_| [";", ",", ":"].contains(&node.kind())) {
            (last.range.end, start) = (node.end_byte(), None);
        }
    }
    found
}

fn item(node: Node, start: usize, text: &str) -> Item {
    let own = node.child_by_field_name("definition").unwrap_or(node);
    let roles = [(TYPES, Role::Type), (BLOCKS, Role::Block), (SCOPES, Role::Scope), (IMPORTS, Role::Import)];
    let role = roles.into_iter().find(|(kinds, _)| kinds.contains(&own.kind())).map_or(Role::Plain, |(_, role)| role);
    let body = own.child_by_field_name("body").filter(|_| role != Role::Plain);
    let (mut mentions, mut code, mut pending) = (BTreeSet::new(), String::new(), vec![node]);
    while let Some(next) = pending.pop() {
        if Some(next) == body || next.kind().contains("comment") {
            continue;
        }
        let is_token = next.child_count() == 0 || next.kind().contains("string");
        code.extend(is_token.then(|| [&text[next.byte_range()], " "]).into_iter().flatten());
        // In Python only the spacing tells where a block ends.
        code.extend(
            (next.kind() == "block").then(|| {
                format!("{}:", next.named_children(&mut next.walk()).filter(|child| !child.is_extra()).count())
            }),
        );
        mentions.extend(is_identifier(next).then(|| text[next.byte_range()].to_owned()));
        pending.extend(children(next).into_iter().rev());
    }
    let names = match (role, own.child_by_field_name("type")) {
        (Role::Import, _) => Vec::new(),
        (Role::Block, Some(of)) => declared(of.child_by_field_name("type").unwrap_or(of), text),
        _ => declared(own, text),
    };
    let members = body.map(|body| items(body, text)).unwrap_or_default();
    let decorators = children(node).into_iter().filter(|child| child.kind() == "decorator");
    let is_statement =
        node.kind().ends_with("_statement") && (names.is_empty() || node.kind() != "expression_statement");
    let effects =
        if is_statement { mentions.clone() } else { decorators.flat_map(|own| item(own, 0, text).mentions).collect() };
    Item { range: start..node.end_byte(), role, names, mentions, code, effects, members }
}

fn is_identifier(node: Node) -> bool {
    node.child_count() == 0 && node.kind().contains("identifier")
}

fn declared(node: Node, text: &str) -> Vec<String> {
    if is_identifier(node) {
        return vec![text[node.byte_range()].into()];
    }
    let by_field = |field: &&str| Some(node.children_by_field_name(field, &mut node.walk()).collect::<Vec<_>>());
    let named = NAMING_FIELDS.iter().filter_map(by_field).find(|nodes| !nodes.is_empty());
    let inner = named.or_else(|| WRAPPERS.contains(&node.kind()).then(|| children(node)));
    inner.into_iter().flatten().flat_map(|inner| declared(inner, text)).collect()
}
