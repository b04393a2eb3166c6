//! A tool's JSON Schema, in the part of that language that the host can translate.
//!
//! For `run_code` the host turns each schema into a type. One keyword that it does not know makes that `unknown`.

use serde_json::{Map, Value};

/// `title` is known too, but only repeats its argument's name, at a cost in every request.
const KEYWORDS: [&str; 10] = [
    "type",
    "oneOf",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "enum",
    "const",
    "description",
    "default",
];

pub(crate) fn for_host(schema: Value) -> Value {
    let Value::Object(mut schema) = schema else { return schema };
    if let Some(Value::Array(mut choices)) = schema.shift_remove("anyOf") {
        // An optional argument is simply left out.
        choices.retain(|choice| choice["type"] != "null");
        if schema.get("default") == Some(&Value::Null) {
            schema.shift_remove("default");
        }
        match <[Value; 1]>::try_from(choices) {
            Ok([only]) => schema.extend(only.as_object().cloned().unwrap_or_default()),
            Err(choices) => _ = schema.insert("oneOf".into(), choices.into()),
        }
    }
    let translate = |(keyword, value): (String, Value)| {
        let value = match (keyword.as_str(), value) {
            ("properties", Value::Object(named)) => {
                named.into_iter().map(|(name, one)| (name, for_host(one))).collect()
            }
            ("oneOf", Value::Array(choices)) => choices.into_iter().map(for_host).collect(),
            ("items", items) => for_host(items),
            ("additionalProperties", Value::Object(_)) => true.into(),
            (_, value) => value,
        };
        KEYWORDS.contains(&keyword.as_str()).then_some((keyword, value))
    };
    schema.into_iter().filter_map(translate).collect::<Map<_, _>>().into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_the_host_knows_is_left() {
        let listed = json!({"title": "applyArguments", "type": "object", "properties": {
            "title": {"title": "T", "anyOf": [{"type": "string"}, {"type": "null"}], "default": null},
            "kinds": {"type": "array", "items": {"anyOf": [{"type": "integer", "minimum": 1}, {"type": "string"}]}},
        }});
        let expected = json!({"type": "object", "properties": {
            "title": {"type": "string"},
            "kinds": {"type": "array", "items": {"oneOf": [{"type": "integer"}, {"type": "string"}]}},
        }});
        assert_eq!(for_host(listed), expected);
    }
}
