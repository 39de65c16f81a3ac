//! A command's parameters, and reading a command line.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// `NAME`, `NAME=true` or `NAME=false`.
    Switch,
    /// `NAME=VALUE`.
    Setting,
    /// A bare word, known by its position.
    Required,
    /// The same, which may be left out.
    Optional,
}

pub(super) struct Parameter {
    pub name: &'static str,
    pub form: Form,
    pub description: &'static str,
}

impl Parameter {
    pub fn is_positional(&self) -> bool {
        matches!(self.form, Form::Required | Form::Optional)
    }

    pub fn usage(&self) -> String {
        match self.form {
            Form::Switch => format!("[{}]", self.name),
            Form::Setting => format!("[{}=<value>]", self.name),
            Form::Required => format!("<{}>", self.name),
            Form::Optional => format!("[<{}>]", self.name),
        }
    }
}

/// The values of the parameters that were given.
#[derive(Debug, PartialEq)]
pub(super) struct Arguments(Vec<(&'static str, String)>);

impl Arguments {
    pub fn parse(parameters: &'static [Parameter], words: &[String]) -> Result<Self, String> {
        let (mut positional, mut given) = (parameters.iter().filter(|it| it.is_positional()), Vec::new());
        for word in words {
            let (name, value) = word.split_once('=').map_or((word.as_str(), None), |(name, value)| (name, Some(value)));
            let unknown = || format!("Unknown argument '{name}' in diagnostic command.");
            let named = parameters.iter().find(|it| it.name == name && !it.is_positional());
            given.push(match (named, value) {
                (Some(it @ Parameter { form: Form::Switch, .. }), None | Some("true" | "false")) => {
                    (it.name, value.unwrap_or("true").into())
                }
                (Some(Parameter { form: Form::Switch, .. }), _) => return Err(format!("{name} is true or false")),
                (Some(it), Some(value)) => (it.name, value.into()),
                (Some(_), None) => return Err(format!("{name} needs a value, as in {name}=VALUE")),
                // A mistyped option must not become the name of a file.
                (None, _) if word.starts_with('-') => return Err(unknown()),
                (None, _) => (positional.next().ok_or_else(unknown)?.name, word.clone()),
            });
        }
        match positional.find(|it| it.form == Form::Required) {
            Some(missing) => Err(format!("The argument '{}' is mandatory.", missing.name)),
            None => Ok(Self(given)),
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|given| given.0 == name).map(|given| given.1.as_str())
    }

    /// A value that is required, or else empty if it was left out.
    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name) == Some("true")
    }
}

/// Splits a line at the white space that is outside quotes.
pub(super) fn words(line: &str) -> Result<Vec<String>, String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for character in line.chars() {
        match (quote, character) {
            (None, '"' | '\'') => quote = Some(character),
            (Some(opening), _) if opening == character => {
                quote = None;
                word.get_or_insert_default();
            }
            (None, _) if character.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    if quote.is_some() { Err("a quote in the command is not closed".into()) } else { Ok(words) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Vec<(&'static str, String)>, String> {
        static PARAMETERS: [Parameter; 3] = [
            Parameter { name: "-all", form: Form::Switch, description: "" },
            Parameter { name: "-gz", form: Form::Setting, description: "" },
            Parameter { name: "file", form: Form::Required, description: "" },
        ];
        Arguments::parse(&PARAMETERS, &words(line)?).map(|it| it.0)
    }

    #[test]
    fn quotes_keep_a_word_together() {
        let expected = [("-all", "true".into()), ("file", "my a=b.hprof".into()), ("-gz", "1".into())];
        assert_eq!(parse("  -all 'my a=b'.hprof\t-gz=\"1\"").unwrap(), expected);
    }

    #[test]
    fn each_mistake_is_named() {
        let mistakes = [
            ("", "'file'"),
            ("-al a", "'-al'"),
            ("a b", "'b'"),
            ("-gz a", "-gz"),
            ("-all=1 a", "-all"),
            ("'a", "quote"),
        ];
        for (line, culprit) in mistakes {
            assert!(parse(line).unwrap_err().contains(culprit), "{line}");
        }
    }
}
