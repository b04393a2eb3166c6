//! The kinds of value in a pack. Each checks its size as it is read, so that aliases cannot blow a small file up, and
//! so that the parser can say on which line the fault is.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Error, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_untagged::UntaggedEnumVisitor;

const MAX_TEXT_BYTES: usize = 1000;
const MAX_LIST_ITEMS: usize = 200;

/// Text that has to be there.
#[derive(Clone, JsonSchema)]
#[schemars(inline, description = "")]
pub struct Text(#[schemars(length(min = 1))] pub String);

/// An optional scalar. A value of another type counts as absent, so that the rest of the pack still applies.
#[derive(Clone, Default)]
pub struct Lenient<T> {
    pub value: Option<T>,
    pub is_mistyped: bool,
}

#[derive(JsonSchema)]
#[schemars(inline)]
pub struct List<T>(pub Vec<T>);

/// One name, or a list of them.
pub struct Names(pub Vec<String>);

fn bounded<E: Error>(text: &str) -> Result<&str, E> {
    let too_long = || E::custom(format_args!("the limit for one value is {MAX_TEXT_BYTES} bytes"));
    (text.len() <= MAX_TEXT_BYTES).then_some(text).ok_or_else(too_long)
}

fn present<E: Error>(text: &str) -> Result<&str, E> {
    if text.trim().is_empty() { Err(E::custom("it is empty")) } else { bounded(text) }
}

fn items<'de, T: Deserialize<'de>, A: SeqAccess<'de>>(mut sequence: A) -> Result<Vec<T>, A::Error> {
    let mut items = Vec::new();
    while let Some(item) = sequence.next_element()? {
        if items.len() == MAX_LIST_ITEMS {
            return Err(A::Error::custom(format_args!("the limit for one list is {MAX_LIST_ITEMS} items")));
        }
        items.push(item);
    }
    Ok(items)
}

/// Reads text that is not empty, and makes something of it.
pub fn checked_text<'de, T, D: Deserializer<'de>>(from: D, make: fn(&str) -> Result<T, String>) -> Result<T, D::Error> {
    struct Checked<T>(fn(&str) -> Result<T, String>);

    impl<T> Visitor<'_> for Checked<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("text, in quotes if it starts with a bracket")
        }

        fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
            self.0(present(text)?).map_err(E::custom)
        }
    }

    from.deserialize_str(Checked(make))
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        checked_text(deserializer, |text| Ok(Self(text.trim().to_owned())))
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Items<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Items<T> {
            type Value = Vec<T>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a list, with `- ` before each item")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, sequence: A) -> Result<Vec<T>, A::Error> {
                items(sequence)
            }
        }

        deserializer.deserialize_seq(Items(PhantomData)).map(Self)
    }
}

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        UntaggedEnumVisitor::new()
            .expecting("a name, or a list of names")
            .string(|name| Ok(vec![bounded(name)?.to_owned()]))
            .seq(|list| items::<String, _>(list)?.iter().map(|name| Ok(present(name)?.trim().to_owned())).collect())
            .deserialize(deserializer)
            .map(Self)
    }
}

/// Any value. Lists and maps are skipped and not read into memory, since aliases can make them huge.
enum Scalar {
    Absent,
    Number(f64),
    Text(String),
    Other,
}

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = |text: &str| if text.is_empty() { Self::Absent } else { Self::Text(text.to_owned()) };
        UntaggedEnumVisitor::new()
            .unit(|| Ok(Self::Absent))
            .f64(|number| Ok(if number.is_finite() { Self::Number(number) } else { Self::Other }))
            .i128(|number| Ok(Self::Number(number as f64)))
            .string(|written| Ok(text(bounded(written)?.trim())))
            .bool(|_| Ok(Self::Other))
            .seq(|list| list.deserialize().map(|IgnoredAny| Self::Other))
            .map(|table| table.deserialize().map(|IgnoredAny| Self::Other))
            .deserialize(deserializer)
    }
}

impl<'de> Deserialize<'de> for Lenient<f64> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match Scalar::deserialize(deserializer)? {
            Scalar::Number(number) => Self { value: Some(number), is_mistyped: false },
            other => Self { value: None, is_mistyped: !matches!(other, Scalar::Absent) },
        })
    }
}

impl<'de> Deserialize<'de> for Lenient<String> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match Scalar::deserialize(deserializer)? {
            Scalar::Text(text) => Self { value: Some(text), is_mistyped: false },
            other => Self { value: None, is_mistyped: !matches!(other, Scalar::Absent) },
        })
    }
}

impl<T: JsonSchema> JsonSchema for Lenient<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::json_schema(generator)
    }
}

impl JsonSchema for Names {
    fn schema_name() -> Cow<'static, str> {
        "Names".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "array"], "items": {"type": "string"}})
    }
}
