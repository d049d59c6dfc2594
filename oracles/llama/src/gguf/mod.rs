//! GGUF files: writing those of version 3, and checking a user's.

mod header;

pub use header::Header;

const ALIGNMENT: usize = 32;

pub enum Value {
    U32(u32),
    F32(f32),
    Bool(bool),
    Text(&'static str),
    Texts(Vec<Vec<u8>>),
    I32s(Vec<i32>),
    F32s(Vec<f32>),
}

/// The format's numbers for its value types.
mod kind {
    pub const U16: u32 = 2;
    pub const U32: u32 = 4;
    pub const I32: u32 = 5;
    pub const F32: u32 = 6;
    pub const BOOL: u32 = 7;
    pub const STRING: u32 = 8;
    pub const ARRAY: u32 = 9;
}

pub struct Tensor {
    pub name: String,
    /// The length of a row first.
    pub shape: Vec<usize>,
    /// ggml's number for its type.
    pub kind: u32,
    pub data: Vec<u8>,
}

pub fn write(metadata: &[(String, Value)], tensors: &[Tensor]) -> Vec<u8> {
    let counts = [tensors.len(), metadata.len()].map(|count| (count as u64).to_le_bytes());
    let mut file = [&b"GGUF"[..], &3u32.to_le_bytes(), counts.as_flattened()].concat();
    for (key, value) in metadata {
        let (kind, content) = match value {
            Value::U32(number) => (kind::U32, number.to_le_bytes().to_vec()),
            Value::F32(number) => (kind::F32, number.to_le_bytes().to_vec()),
            Value::Bool(flag) => (kind::BOOL, vec![u8::from(*flag)]),
            Value::Text(text) => (kind::STRING, string(text.as_bytes())),
            Value::Texts(texts) => array(kind::STRING, texts, |text| string(text)),
            Value::I32s(numbers) => array(kind::I32, numbers, |number| number.to_le_bytes().into()),
            Value::F32s(numbers) => array(kind::F32, numbers, |number| number.to_le_bytes().into()),
        };
        file.extend([string(key.as_bytes()), kind.to_le_bytes().into(), content].concat());
    }
    let mut data = Vec::new();
    for tensor in tensors {
        file.extend(string(tensor.name.as_bytes()));
        file.extend((tensor.shape.len() as u32).to_le_bytes());
        file.extend(tensor.shape.iter().flat_map(|extent| (*extent as u64).to_le_bytes()));
        file.extend(tensor.kind.to_le_bytes());
        file.extend((data.len() as u64).to_le_bytes());
        data.extend(&tensor.data);
        pad(&mut data);
    }
    pad(&mut file);
    [file, data].concat()
}

fn pad(bytes: &mut Vec<u8>) {
    bytes.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);
}

fn string(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u64).to_le_bytes(), bytes].concat()
}

fn array<T>(item_kind: u32, items: &[T], encode: impl Fn(&T) -> Vec<u8>) -> (u32, Vec<u8>) {
    let header = item_kind.to_le_bytes().into_iter().chain((items.len() as u64).to_le_bytes());
    (kind::ARRAY, header.chain(items.iter().flat_map(encode)).collect())
}
