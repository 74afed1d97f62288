//! The JSON Schema of `--output-schema`.

use std::fmt;
use std::sync::Arc;

use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader};
use serde_json::Value;

use crate::i18n::{Message, message};
use crate::text::head;
use crate::workspace::read_user_text;

const MAX_SCHEMA_BYTES: u64 = 256 << 10;
const MAX_PROBLEM_CHARS: usize = 2000;
const LOCATION: &str = "urn:output-schema";

/// A schema that has been found valid. It displays as its JSON.
#[derive(Clone)]
pub struct AnswerSchema {
    text: String,
    compiled: Arc<Schemas>,
    root: SchemaIndex,
}

impl AnswerSchema {
    /// Reads and compiles the schema in a file. The error says what is wrong with the file.
    pub fn read(path: &str) -> Result<Self, Message> {
        let text = read_user_text(path.as_ref(), MAX_SCHEMA_BYTES).map_err(Message::of)?;
        let text = text.ok_or(message!("there is no such file"))?;
        let schema: Value = serde_json::from_str(&text).map_err(|error| message!("it is not JSON: %{error}", error))?;
        let text = schema.to_string();
        let mut compiled = Schemas::new();
        let mut compiler = Compiler::new();
        // The model is shown this one file, so a `$ref` must not lead to another.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        let unusable = |error: boon::CompileError| {
            message!(
                "it is no JSON Schema that is whole in itself: %{error}",
                error = head(&format!("{error:#}"), MAX_PROBLEM_CHARS)
            )
        };
        compiler.add_resource(LOCATION, schema).map_err(unusable)?;
        let root = compiler.compile(LOCATION, &mut compiled).map_err(unusable)?;
        Ok(Self { text, compiled: Arc::new(compiled), root })
    }

    /// Checks that `answer` is JSON that fits the schema. The error says where it does not.
    pub fn check(&self, answer: &str) -> Result<(), Message> {
        let value = serde_json::from_str(answer).map_err(|error| message!("it is not JSON: %{error}", error))?;
        self.compiled.validate(&value, self.root).map_err(|error| {
            let described = error.to_string();
            let causes = described.split_once('\n').map_or(&*described, |(_heading, causes)| causes);
            head(causes.trim_start_matches("- "), MAX_PROBLEM_CHARS).into()
        })
    }
}

impl fmt::Display for AnswerSchema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Debug for AnswerSchema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
