//! Register instructions to words: the last pass, and the only one that knows there are handlers.
//!
//! An instruction is its handler's address, then a word of operands `a: u16, b: u16, c: u32`, then any wider operands.
//! The output register and the input registers fill `a`, `b` and `c` in that order.
//!
//! A handler also passes its result to the next one in a machine register, the accumulator. That is only ever a copy
//! of a frame register, so an instruction that reads that register next is given a handler that takes the copy.

use crate::code::{Code, Site, Word};
use crate::execute::{self, Encoding, FRAME_HEADER, Handler, MAX_FIXED_ARGUMENTS};
use crate::ir::{Body, Form, Inst, Label, Op, Reg, Switch};
use crate::{Machine, Method};

struct Lowering<'a> {
    machine: &'a Machine,
    method: Method,
    /// The first is kept for the address of the code.
    words: Vec<u64>,
    labels: Vec<u32>,
    jumps: Vec<Jump>,
    accumulator: Option<Reg>,
}

/// How an instruction of a body is entered.
#[derive(Clone, Copy)]
pub(crate) struct Start {
    /// In words from the entry. A label has that of the instruction after it.
    pub offset: u32,
    /// The register that the accumulator must be a copy of.
    pub accumulator: Option<Reg>,
}

/// A distance in bytes that goes in the high half of a word, once its label is placed.
struct Jump {
    from: u32,
    word: usize,
    to: Label,
}

/// The code for the body of `method`. `started` is told of each instruction in turn.
pub(crate) fn lower(machine: &Machine, method: Method, body: &Body, mut started: impl FnMut(Start)) -> Box<Code> {
    let mut words = Vec::with_capacity(body.insts.len() * 4 + 1);
    words.push(0);
    let mut lowering =
        Lowering { machine, method, words, labels: vec![0; body.labels], jumps: Vec::new(), accumulator: None };
    let stops = body.stops();
    let mut sites = Vec::with_capacity(stops.len());
    for (index, inst) in (0..).zip(&body.insts) {
        if stops.get(sites.len()) == Some(&index) {
            sites.push(Site { offset: lowering.offset(), bci: inst.bci });
        }
        started(Start { offset: lowering.offset(), accumulator: lowering.accumulator });
        lowering.instruction(inst);
    }
    let Lowering { mut words, labels, jumps, .. } = lowering;
    for jump in jumps {
        let distance = labels[jump.to.index()].wrapping_sub(jump.from).wrapping_mul(size_of::<Word>() as u32);
        words[jump.word] |= u64::from(distance) << 32;
    }
    let landings = body.catches.iter().map(|catch| (catch.target, labels[catch.landing.index()])).collect();
    Code::new(method, words.into_iter().map(Word::new).collect(), body.registers as u16, sites.into(), landings)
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
            Op::Unlinked(form) => self.symbolic(inst, *form, execute::unlinked()),
            Op::Switch(switch) => self.switch(inst, switch, cached),
            op => {
                self.plain(inst, execute::encode(self.machine, self.method, op, inst.inputs.len(), cached));
                if matches!(op, Op::CountCall) {
                    self.words.resize(start + execute::CALL_COUNTER_WORDS, 0);
                }
                if let [target] = *op.targets() {
                    self.jumps.push(Jump { from: start as u32 - 1, word: start + 1, to: target });
                }
            }
        }
        self.accumulator = match inst.op {
            Op::Branch(..) => self.accumulator,
            Op::Unlinked(_)
            | Op::Mirror
            | Op::Move
            | Op::Constant(_)
            | Op::Unary(_)
            | Op::Binary(..)
            | Op::ArrayLength
            | Op::ArrayLoad(_)
            | Op::Catch
            | Op::Native => inst.output.map(|output| output.reg),
            _ => None,
        };
    }

    fn start(&mut self, handler: Handler, operands: u64) {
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

    /// `c` is the number of cases. Then come pairs of words, a key with a distance and a count: the default's, whose key is
    /// the lowest, and each case's.
    fn switch(&mut self, inst: &Inst, switch: &Switch, cached: Option<usize>) {
        let from = self.offset();
        let is_dense = switch.keys.windows(2).all(|pair| pair[0].checked_add(1) == Some(pair[1]));
        let operands = u64::from(inst.inputs[0].reg.0) | (switch.keys.len() as u64) << 32;
        self.start(execute::switch_handler(is_dense, cached.is_some()), operands);
        let lowest = switch.keys.first().copied().unwrap_or(0);
        let default = switch.targets.last().map(|target| (&lowest, target));
        for (&key, &to) in default.into_iter().chain(switch.keys.iter().zip(&switch.targets)) {
            self.jumps.push(Jump { from, word: self.words.len(), to });
            self.words.extend([u64::from(key as u32), 0]);
        }
    }
}
