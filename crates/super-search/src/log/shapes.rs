//! The fields of a log's rows that are read, in every generation.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    pub version: u32,
    pub id: String,
    #[serde(default)]
    pub created_at: Value,
    pub cwd: Option<String>,
    pub origin: Option<String>,
    pub parent_session: Option<String>,
    pub seed_length: Option<u64>,
    pub delegation_depth: Option<u32>,
}

#[derive(Deserialize)]
pub struct Kind {
    pub r#type: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Row<'a> {
    #[serde(borrow)]
    pub r#type: Bytes<'a>,
    pub seq: Option<u64>,
    pub time: Option<f64>,
    pub surface_op: Option<Value>,
    pub data: Data<'a>,
}

/// A row's `data`, or the `message` in it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Data<'a> {
    #[serde(borrow)]
    pub id: Option<Bytes<'a>>,
    pub content: Vec<Block<'a>>,
    pub source: Option<Origin<'a>>,
    pub message: Option<Box<Data<'a>>>,
    pub title: Bytes<'a>,
    pub inherited: bool,
    pub turn: Option<u32>,
    pub step: Option<u32>,
    /// Of a tool call.
    pub name: Bytes<'a>,
    pub call_id: Bytes<'a>,
    pub arguments: Option<&'a RawValue>,
    /// Of a tool's result in format 4, and of a nested call.
    pub is_error: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Block<'a> {
    #[serde(borrow)]
    pub r#type: Bytes<'a>,
    pub text: Bytes<'a>,
    /// Of a `tool-result` block, up to format 3.
    pub content: Vec<Block<'a>>,
    pub is_error: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Origin<'a> {
    #[serde(borrow)]
    pub kind: Bytes<'a>,
    pub call_id: Bytes<'a>,
    pub rpc_id: Option<IgnoredAny>,
}

impl Data<'_> {
    /// The text blocks, with those inside a `tool-result` block.
    pub fn texts(&self) -> Vec<Cow<'_, str>> {
        let blocks = self.content.iter().flat_map(|block| std::iter::once(block).chain(&block.content));
        blocks.filter(|block| *block.r#type.0 == *b"text").map(|block| block.text.text()).collect()
    }

    /// A call's arguments, which the model wrote as JSON text and a program as an object.
    pub fn arguments(&self) -> Value {
        let written = self.arguments.map_or("", RawValue::get);
        let unquoted = serde_json::from_str::<Bytes>(written).ok().filter(|_| written.starts_with('"'));
        serde_json::from_str(&unquoted.as_ref().map_or(written.into(), Bytes::text)).unwrap_or_default()
    }
}

/// A JSON string, unchecked: the host writes lone surrogates, which a `String` would refuse along with their row.
#[derive(Default)]
pub struct Bytes<'a>(pub Cow<'a, [u8]>);

impl Bytes<'_> {
    pub fn text(&self) -> Cow<'_, str> {
        str::from_utf8(&self.0).map_or_else(|_| String::from_utf8_lossy(&self.0), Cow::Borrowed)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Bytes<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Any;
        impl<'de> Visitor<'de> for Any {
            type Value = Cow<'de, [u8]>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a string")
            }

            fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
                Ok(bytes.into())
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
                Ok(bytes.to_vec().into())
            }

            fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
                Ok(text.as_bytes().to_vec().into())
            }
        }
        deserializer.deserialize_bytes(Any).map(Bytes)
    }
}
