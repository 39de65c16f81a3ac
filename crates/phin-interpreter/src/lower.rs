//! IR to instructions: the last pass, and the only one that knows there are handlers.
//!
//! An instruction is its handler's address, then a word of operands `a: u16, b: u16, c: u32`, then any wider operands.
//! The output register and the input registers fill `a`, `b` and `c` in that order.
//!
//! A handler also passes its result to the next one in a machine register, the accumulator. That is only ever a copy
//! of a frame register, so an instruction that reads that register next is given a handler that takes the copy.

use std::sync::OnceLock;

use phin_heap::{Mutator, OwnerCell, Ref};
use rustc_hash::FxHashMap;

use crate::code::{Code, RootMaps, Site, SiteIndex, Word};
use crate::execute::{self, Encoding, FRAME_HEADER, Handler, MAX_FIXED_ARGUMENTS};
use crate::ir::{Body, Form, Inst, Label, Op, Reg, Switch};
use crate::translate::Tier;
use crate::{Action, Machine};

struct Lowering<'a> {
    machine: &'a Machine,
    mutator: &'a Mutator,
    body: &'a Body,
    /// The first is kept for the address of the code.
    words: Vec<u64>,
    /// The offset of each instruction, if they are wanted.
    starts: Option<&'a mut Vec<u32>>,
    labels: Vec<u32>,
    jumps: Vec<Jump>,
    cells: FxHashMap<u32, OwnerCell>,
    accumulator: Option<Reg>,
    /// The instruction before, with its own handler, if instructions are being paired.
    previous: Option<(usize, Handler)>,
    tier: Tier,
}

/// A distance in bytes that goes in the high half of a word, once its label is placed.
struct Jump {
    from: u32,
    word: usize,
    to: Label,
}

/// No safepoint may come between translating `body` and this. `starts` is given the offset of each instruction.
pub(crate) fn lower(
    machine: &Machine,
    mutator: &Mutator,
    body: &Body,
    tier: Tier,
    starts: Option<&mut Vec<u32>>,
) -> Box<Code> {
    let mut words = Vec::with_capacity(body.insts.len() * 4 + 1);
    words.push(0);
    let (labels, jumps, cells) = (vec![0; body.labels], Vec::new(), FxHashMap::default());
    let mut lowering = Lowering {
        machine,
        mutator,
        body,
        words,
        starts,
        labels,
        jumps,
        cells,
        accumulator: None,
        previous: None,
        tier,
    };
    let stops = body.stops();
    let (mut sites, mut loop_entries) = (Vec::with_capacity(stops.len()), Vec::new());
    for (index, inst) in (0..).zip(&body.insts) {
        if matches!(inst.op, Op::LoopEntry) {
            loop_entries.push(SiteIndex(sites.len() as u32));
        }
        if stops.get(sites.len()) == Some(&index) {
            sites.push(Site { offset: lowering.offset(), origin: inst.origin });
        }
        lowering.instruction(inst);
    }
    for class in body.retained.iter().filter(|class| !class.arena().is_permanent()) {
        lowering.cell_for(class.attachment().mirror().get());
    }
    let Lowering { mut words, labels, jumps, .. } = lowering;
    for jump in jumps {
        let distance = labels[jump.to.index()].wrapping_sub(jump.from).wrapping_mul(size_of::<Word>() as u32);
        words[jump.word] |= u64::from(distance) << 32;
    }
    Code {
        words: words.into_iter().map(Word::new).collect(),
        tier,
        registers: body.registers as u16,
        scopes: body.scopes.as_slice().into(),
        sites: sites.into(),
        landings: body.handlers.iter().map(|handler| (handler.target, labels[handler.landing.index()])).collect(),
        loop_entries: loop_entries.into(),
        roots: if tier != Tier::Baseline { RootMaps::of(body).into() } else { OnceLock::new() },
    }
    .seal()
}

impl Lowering<'_> {
    fn offset(&self) -> u32 {
        self.words.len() as u32 - 1
    }

    fn instruction(&mut self, inst: &Inst) {
        let cached = inst.inputs.iter().position(|input| Some(input.reg) == self.accumulator);
        let start = self.words.len();
        match &inst.op {
            Op::Label(label) => {
                self.labels[label.index()] = self.offset();
                self.accumulator = None;
                return;
            }
            Op::LoopEntry => return self.accumulator = None,
            Op::KeepAlive => return,
            Op::Object(object) => {
                let action = Action::LoadCell(self.cell_for(*object));
                self.symbolic(inst, Form::Long, execute::encode_action(self.machine, &action, 0, None));
            }
            Op::Linked(action) => {
                let encoding = execute::encode_action(self.machine, action, inst.inputs.len(), cached);
                self.symbolic(inst, action.form(), encoding);
            }
            Op::Unlinked(form) => self.symbolic(inst, *form, execute::unlinked()),
            Op::Switch(switch) => self.switch(inst, switch, cached),
            op => {
                let method = self.body.scopes[0].method;
                self.plain(inst, execute::encode(self.machine, method, op, inst.inputs.len(), cached));
                if let [target] = *op.targets() {
                    self.jumps.push(Jump { from: start as u32 - 1, word: start + 1, to: target });
                }
            }
        }
        self.accumulator = match inst.op {
            Op::Branch(..) => self.accumulator,
            Op::Guard(..) | Op::NullCheck | Op::Linked(Action::CheckCast(_)) => Some(inst.inputs[0].reg),
            Op::Unlinked(_)
            | Op::Linked(_)
            | Op::Object(_)
            | Op::Move
            | Op::Constant(_)
            | Op::Unary(_)
            | Op::Binary(..)
            | Op::ArrayLength
            | Op::RawLoad(_)
            | Op::ArrayLoad(_)
            | Op::Catch
            | Op::Native => inst.output.map(|output| output.reg),
            _ => None,
        };
    }

    fn start(&mut self, handler: Handler, operands: u64) {
        if self.tier != Tier::Baseline
            && let Some((start, first)) = self.previous.replace((self.words.len(), handler))
            && let Some(both) = execute::paired(first, handler)
        {
            self.words[start] = both as usize as u64;
        }
        if let Some(starts) = &mut self.starts {
            starts.push(self.words.len() as u32 - 1);
        }
        self.words.extend([handler as usize as u64, operands]);
    }

    fn plain(&mut self, inst: &Inst, encoding: Encoding) {
        let input = |position: usize| inst.inputs.get(position).map_or(0, |var| u64::from(var.reg.0));
        let first = usize::from(encoding.swaps_inputs);
        let inputs = input(first) | input(1 - first) << 16 | input(2) << 32;
        let registers = inst.output.map_or(inputs, |output| inputs << 16 | u64::from(output.reg.0));
        self.start(encoding.handler, registers | encoding.operands);
        self.words.extend(encoding.wide);
    }

    /// An instruction that takes the same room, with its registers in the same places, before and after linking.
    fn symbolic(&mut self, inst: &Inst, form: Form, encoding: Encoding) {
        match form {
            Form::Short => self.plain(inst, encoding),
            Form::Long => self.plain(inst, Encoding { wide: encoding.wide.or(Some(0)), ..encoding }),
            Form::Call => self.call(inst, encoding),
        }
    }

    /// After its wide operand a call has 16-bit fields: a count if there are many arguments, the arguments, padding,
    /// the result's register, and the distance to the callee's frame. A return finds the last two behind its address.
    fn call(&mut self, inst: &Inst, encoding: Encoding) {
        self.start(encoding.handler, encoding.operands);
        self.words.push(encoding.wide.unwrap_or(0));
        let (start, count) = (self.words.len(), inst.inputs.len());
        let first = usize::from(count > MAX_FIXED_ARGUMENTS);
        let fields = (first + count + 2).next_multiple_of(4);
        self.words.resize(start + fields / 4, 0);
        let mut set = |field: usize, value: u16| self.words[start + field / 4] |= u64::from(value) << (field % 4 * 16);
        set(0, (count * first) as u16);
        inst.inputs.iter().enumerate().for_each(|(position, input)| set(first + position, input.reg.0));
        set(fields - 2, inst.output.map_or(inst.top, |output| output.reg).0);
        set(fields - 1, inst.top.0 + FRAME_HEADER as u16);
    }

    /// `c` is the number of cases. Then come words of a key and a distance: the default's, whose key is the lowest, and
    /// each case's.
    fn switch(&mut self, inst: &Inst, switch: &Switch, cached: Option<usize>) {
        let from = self.offset();
        let is_dense = switch.keys.windows(2).all(|pair| pair[0].checked_add(1) == Some(pair[1]));
        let operands = u64::from(inst.inputs[0].reg.0) | (switch.keys.len() as u64) << 32;
        self.start(execute::switch_handler(is_dense, cached.is_some()), operands);
        let lowest = switch.keys.first().copied().unwrap_or(0);
        let default = switch.targets.last().map(|target| (&lowest, target));
        for (&key, &to) in default.into_iter().chain(switch.keys.iter().zip(&switch.targets)) {
            self.jumps.push(Jump { from, word: self.words.len(), to });
            self.words.push(u64::from(key as u32));
        }
    }

    /// A cell that holds `object` for as long as this code's class is loaded.
    fn cell_for(&mut self, object: Ref) -> OwnerCell {
        *self.cells.entry(object.0).or_insert_with(|| {
            let cell = self.body.scopes[0].method.holder().attachment().shape().owner().new_cell();
            // SAFETY: The constants of a body are current until it has been lowered.
            self.mutator.set_cell(cell, unsafe { self.mutator.adopt(object) });
            cell
        })
    }
}

impl Action {
    fn form(&self) -> Form {
        match self {
            Self::Call(_) | Self::NewMultiArray(_) => Form::Call,
            Self::GetStatic(_) | Self::PutStatic(_) | Self::Constant(_) | Self::LoadCell(_) => Form::Long,
            _ => Form::Short,
        }
    }
}
