//! All that one side shows to its callers.

use pinproof_scratch::ContentId;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default, Serialize, Deserialize)]
pub struct Surface {
    pub declarations: Vec<Declaration>,
    /// For each header and each source of defaults, a hash of what no declaration accounts for.
    pub residues: BTreeMap<String, ContentId>,
    /// Headers that do not compile here, such as those for another system, each with its first error.
    pub unread: BTreeMap<String, String>,
    /// The declared symbols that prebuilt libraries lack. `None` for sources.
    pub unexported: Option<BTreeSet<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Declaration {
    pub name: String,
    pub shape: Shape,
    /// The header that declares it, relative to the subject.
    pub header: String,
    /// Where it is written: in its header, or for defaults in their source.
    pub place: (String, u32),
    /// The `#if` lines that it stands under.
    pub conditions: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    /// A function or a variable.
    Symbol {
        of: Type,
        is_function: bool,
        attributes: BTreeSet<String>,
    },
    Record {
        is_union: bool,
        size: u64,
        fields: Vec<Field>,
    },
    Enum {
        size: u64,
        values: Vec<(String, i128)>,
    },
    Typedef(Type),
    /// An object-like macro, or a member of an enum without a name.
    Constant(String),
    /// A function-like macro or an inline definition, which callers compile into themselves.
    Code(String),
    /// What a function returns, by field, or how it ended instead.
    Defaults(Result<Vec<Setting>, String>),
    /// A header, with the first error that a C compiler has for it.
    Header(Option<String>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Type {
    /// With typedefs and qualifiers.
    pub written: String,
    /// Without them.
    pub meaning: String,
    /// For a function, or a pointer to one that is spelled out.
    pub call: Option<Box<Call>>,
    /// The subject's typedefs that it is written with, from the outermost in.
    pub aliases: Vec<String>,
    /// The struct, union or enum behind its typedefs and pointers.
    pub tag: Option<String>,
    pub is_const: bool,
    /// Whether what it points to is `const`, and what that points to, and so on.
    pub const_pointees: Vec<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub result: Type,
    /// Names may be empty.
    pub parameters: Vec<(String, Type)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// With dots, inside a member whose type has no name.
    pub name: String,
    pub of: Type,
    pub bit_offset: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub field: String,
    pub value: String,
    /// The value's name, if the field is an enum.
    pub enumerator: Option<String>,
}

impl Surface {
    pub fn by_key(&self) -> BTreeMap<(&str, &'static str), &Declaration> {
        self.declarations.iter().map(|found| ((found.name.as_str(), found.shape.kind()), found)).collect()
    }

    pub fn enumerators(&self) -> impl Iterator<Item = &(String, i128)> {
        self.declarations.iter().flat_map(|declaration| match &declaration.shape {
            Shape::Enum { values, .. } => values.as_slice(),
            _ => &[],
        })
    }
}

impl Shape {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Symbol { is_function: true, .. } => "function",
            Self::Symbol { .. } => "variable",
            Self::Record { is_union: true, .. } => "union",
            Self::Record { .. } => "struct",
            Self::Enum { .. } => "enum",
            Self::Typedef(_) => "typedef",
            Self::Constant(_) => "constant",
            Self::Code(_) => "inline",
            Self::Defaults(_) => "defaults",
            Self::Header(_) => "header",
        }
    }
}

impl Declaration {
    /// The declaration with one member on each line, so that a diff of two shows the change.
    pub fn text(&self) -> String {
        let (name, kind) = (&self.name, self.shape.kind());
        let block = |opening: String, lines: Vec<String>| {
            format!("{opening}\n{}}}\n", lines.iter().map(|line| format!("    {line}\n")).collect::<String>())
        };
        match &self.shape {
            Shape::Symbol { of, attributes, .. } => {
                let attributes: String = attributes.iter().map(|attribute| format!("{attribute}\n")).collect();
                format!("{attributes}{}\n", of.declaring(name, "\n    "))
            }
            Shape::Record { size, fields, .. } => {
                let line = |field: &Field| format!("{}; // at {}", field.of.declaring(&field.name, ""), field.offset());
                block(format!("{kind} {name} {{ // {size} bytes"), fields.iter().map(line).collect())
            }
            Shape::Enum { size, values } => {
                let lines = values.iter().map(|(name, value)| format!("{name} = {value},")).collect();
                block(format!("enum {name} {{ // {size} bytes"), lines)
            }
            Shape::Typedef(of) => format!("typedef {}\n", of.declaring(name, "\n    ")),
            Shape::Constant(value) => format!("{name} = {value}\n"),
            Shape::Code(code) => format!("{}\n", code.replace("; ", ";\n")),
            Shape::Defaults(Ok(settings)) => {
                let lines = settings.iter().map(|setting| format!("{} = {},", setting.field, setting.shown()));
                block(format!("{name}() = {{"), lines.collect())
            }
            Shape::Defaults(Err(ending)) => format!("{name}() {ending}\n"),
            Shape::Header(error) => format!("{}\n", error.as_deref().unwrap_or("compiles as C")),
        }
    }
}

impl Type {
    /// Whether it is that struct or an array of it, or a function that takes or returns one by value.
    pub fn holds(&self, record: &str) -> bool {
        let Some(call) = &self.call else { return self.meaning.split('[').next() == Some(record) };
        call.parameters.iter().map(|(_, of)| of).chain([&call.result]).any(|of| of.holds(record))
    }

    /// As C declares `name`, with `gap` before each parameter.
    pub fn declaring(&self, name: &str, gap: &str) -> String {
        let Some(call) = &self.call else {
            let (element, lengths) = self.written.split_at(self.written.find('[').unwrap_or(self.written.len()));
            return format!("{}{lengths}", format!("{element} {name}").trim_end());
        };
        let parameters: Vec<_> =
            call.parameters.iter().map(|(name, of)| format!("{gap}{}", of.declaring(name, ""))).collect();
        let name = if self.meaning.ends_with('*') { format!("(*{name})") } else { name.to_owned() };
        format!("{} {name}({})", call.result.written, parameters.join(if gap.is_empty() { ", " } else { "," }))
    }
}

impl Field {
    /// In bytes, and then in bits for a bit-field.
    pub fn offset(&self) -> String {
        match self.bit_offset % 8 {
            0 => (self.bit_offset / 8).to_string(),
            bit => format!("{} bit {bit}", self.bit_offset / 8),
        }
    }
}

impl Setting {
    pub fn shown(&self) -> String {
        self.enumerator.as_ref().map_or(self.value.clone(), |name| format!("{name} ({})", self.value))
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
