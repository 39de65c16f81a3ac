//! Options from environment variables, and from the runtime image.

use std::env;

use phin_classpath::{Jdk, Jimage};
use phin_runtime::options::Stream;
use phin_runtime::system::text_of;

use super::Refusal;
use super::command_line::{CommandLine, ends_the_run};

/// The options in the variable `name`.
pub fn options(name: &str) -> Result<Vec<String>, Refusal> {
    env::var_os(name).map_or(Ok(Vec::new()), |value| parse(name, &text_of(value)))
}

/// The options in one of `java`'s variables, whose use it announces on standard error.
pub fn announced_options(name: &str) -> Result<Vec<String>, Refusal> {
    let Some(value) = env::var_os(name) else { return Ok(Vec::new()) };
    let note = if name == "JDK_JAVA_OPTIONS" { "NOTE: " } else { "" };
    Stream::Stderr.print(format_args!("{note}Picked up {name}: {}\n", value.display()));
    parse(name, &text_of(value))
}

/// The options that `jlink --add-options` has stored in the JDK's image. An image that cannot be read is reported later.
pub fn image_options(jdk: &Jdk) -> Result<Vec<String>, Refusal> {
    let Some(Ok(image)) = jdk.jimage_path().map(Jimage::open) else { return Ok(Vec::new()) };
    let Some(Ok(stored)) = image.find("java.base", "jdk/internal/vm/options").map(|it| it.read()) else {
        return Ok(Vec::new());
    };
    let unmatched = || Refusal::Launcher("Unmatched quote in the options of the runtime image".into());
    split(&String::from_utf8_lossy(&stored)).ok_or_else(unmatched)
}

fn parse(name: &str, value: &str) -> Result<Vec<String>, Refusal> {
    let refuse = |problem: &str| Refusal::Launcher(format!("{problem} in environment variable {name}"));
    let line = CommandLine::parse(split(value).ok_or_else(|| refuse("Unmatched quote"))?)?;
    if line.target.is_some() {
        return Err(refuse("Cannot specify main class"));
    }
    match line.options.iter().find(|option| ends_the_run(option) || *option == "--dry-run") {
        Some(option) => Err(refuse(&format!("Option {option} is not allowed"))),
        None => Ok(line.options),
    }
}

/// Splits at white space outside quotes. Unlike an argument file, a variable has no escapes and no comments.
fn split(value: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for c in value.chars() {
        match quote {
            Some(open) if c == open => quote = None,
            None if matches!(c, '"' | '\'') => quote = Some(c),
            None if c.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn quotes_hold_an_option_together() {
        let options = parse("V", " -Da='x \"y'z\t--add-opens \"m/p=n\"\n-Db=c:\\#d").unwrap();
        assert_eq!(options, ["-Da=x \"yz", "--add-opens=m/p=n", "-Db=c:\\#d"]);
    }

    #[test]
    fn a_variable_cannot_choose_what_runs() {
        for (value, problem) in
            [("-Da='", "Unmatched quote"), ("-jar a.jar", "main class"), ("-version", "not allowed")]
        {
            let message = parse("V", value).unwrap_err().to_string();
            assert!(message.contains(problem) && message.ends_with("variable V"), "{message}");
        }
    }
}
