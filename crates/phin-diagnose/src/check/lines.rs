//! Where a finding lies in the user's files, for tools that annotate them.
//!
//! A method of the application is at its line of source. A library's is at the line of the build file that brings the
//! library in.

use phin_linker::{Attachments, Method};

use super::evidence::Artifacts;
use super::program::Program;
use super::project::{Project, source_file};
use super::summary::MemberId;
use super::world::World;
use crate::SourceLine;

pub(super) struct Locator<'a, A: Attachments> {
    pub world: &'a World<'a, A>,
    pub program: &'a Program<A>,
    pub artifacts: &'a Artifacts<'a>,
    pub project: &'a Project,
}

impl<A: Attachments> Locator<'_, A> {
    /// For each method of a path, the place where it calls the next. `last_line` is the line in the last, if known.
    pub(super) fn steps(&self, path: &[MemberId], last_line: Option<u16>) -> Vec<SourceLine> {
        let step = |(position, &method): (usize, &MemberId)| {
            let next = path.get(position + 1).and_then(|&next| self.program.method(next));
            let in_source = self.in_source(method, next, last_line.filter(|_| next.is_none()));
            in_source.or_else(|| Some(self.of_place(self.program.node(method.0)?.place)))
        };
        path.iter().enumerate().filter_map(step).collect()
    }

    pub(super) fn in_source(
        &self,
        method: MemberId,
        callee: Option<Method<A>>,
        line: Option<u16>,
    ) -> Option<SourceLine> {
        let node = self.program.node(method.0)?;
        let place = Some(&self.world.inputs.places[node.place]).filter(|place| place.is_own)?;
        let file = self.world.reread(node.place, self.world.inputs.name(node.entry))?;
        let (file, package) = (file.get(), node.class.package().name().to_str_lossy());
        let source = source_file(place.source.path(), &package, &file.source_file()?.to_str_lossy())?;
        let line = line.or_else(|| {
            let code = file.method(method.1.into())?.code().ok()??;
            let mut instructions = code.instructions().map_while(Result::ok).peekable();
            let first = instructions.peek()?.bci;
            let call = instructions.find(|decoded| {
                let member = decoded.instruction.pool_index().and_then(|index| file.pool().member_ref(index).ok());
                member.zip(callee).is_some_and(|(member, callee)| match callee.name().as_bytes().starts_with(b"<") {
                    true => member.class == callee.holder().name(),
                    false => member.name == callee.name(),
                })
            });
            code.line_at(file.pool(), call.map_or(first, |call| call.bci))
        });
        Some(SourceLine { file: source, line: line.map_or(1, usize::from).max(1) })
    }

    /// The line that names the library or the nearest one that brings it in. Without a build file, the jar itself.
    pub(super) fn of_place(&self, place: usize) -> SourceLine {
        let (own, trail) = (&self.artifacts.at(place).name, self.artifacts.trail(place));
        let named = [own].into_iter().chain(trail.iter().rev()).find_map(|artifact| self.project.line_naming(artifact));
        let jar = || SourceLine { file: self.world.inputs.places[place].source.path().into(), line: 1 };
        named.or_else(|| self.project.start()).unwrap_or_else(jar)
    }
}
