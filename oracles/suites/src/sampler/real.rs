//! A float that survives JSON, NaN and infinities included.

use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::{fmt, hash, io};

/// Equal only bit for bit.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(into = "Value", try_from = "Value")]
pub struct Real(pub f32);

impl Real {
    pub fn wide(self) -> f64 {
        self.0.into()
    }
}

impl PartialEq for Real {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_bits() == other.0.to_bits()
    }
}

impl hash::Hash for Real {
    fn hash<H: hash::Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}

impl fmt::Display for Real {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(format!("{:?}", self.0).trim_end_matches(".0"))
    }
}

impl From<Real> for Value {
    /// By way of the shortest text, so that 0.1 stays 0.1.
    fn from(real: Real) -> Self {
        let text = real.to_string();
        text.parse().map_or(Self::String(text), Self::Number)
    }
}

impl TryFrom<Value> for Real {
    type Error = std::num::ParseFloatError;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse).map(Self)
    }
}

// borsh refuses NaN as a float, so the bits travel instead.
impl BorshSerialize for Real {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        writer.write_all(&self.0.to_le_bytes())
    }
}

impl BorshDeserialize for Real {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        u32::deserialize_reader(reader).map(|bits| Self(f32::from_bits(bits)))
    }
}
