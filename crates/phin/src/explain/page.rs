//! `--report`: one page that needs no other file. Its script draws everything from the data, and only ever as text.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use phin_diagnose::story::Overview;
use phin_runtime::Options;
use phin_runtime::options::{Launch, LaunchMode};

const STYLE: &str = include_str!("page.css");
const BODY: &str = include_str!("page.html");
const SCRIPTS: [&str; 3] = [include_str!("timeline.js"), include_str!("jars.js"), include_str!("page.js")];

pub struct Page {
    path: PathBuf,
    file: File,
    program: String,
    jdk: String,
}

impl Page {
    pub fn create(path: &Path, options: &Options) -> Result<Self> {
        let program = match (&options.launch, options.arguments.first()) {
            (Launch::Main { mode: LaunchMode::Source, .. }, Some(file)) => file.to_string_lossy().into(),
            (Launch::Main { what, .. }, _) => what.clone(),
            _ => "No program".to_owned(),
        };
        Ok(Self {
            path: path.into(),
            file: super::create("report", path)?,
            program,
            jdk: options.jdk.version().to_string(),
        })
    }

    pub fn write(&self, overview: &Overview) -> Result<()> {
        self.try_write(overview).map_err(|cause| super::failure("report", &self.path, &cause))
    }

    fn try_write(&self, overview: &Overview) -> io::Result<()> {
        // With no `<`, no name can end the element that holds the data.
        let data = serde_json::to_string(&(&self.program, &self.jdk, overview))?.replace('<', "\\u003c");
        let script = SCRIPTS.concat();
        let page = format!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<style>\n{STYLE}</style>\n{BODY}\
             <script id=\"data\" type=\"application/json\">{data}</script>\n<script>\n{script}</script>\n</html>\n"
        );
        (&self.file).write_all(page.as_bytes())
    }
}
