//! Blocks, and the edges between them. Where paths meet, the most frequent one decides where each value is.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, BlockArg, InstBuilder, types};
use phin_ir::{Block, End, Graph, Op, Value};

use super::{Lowering, Recent, Whereabouts, type_of};

/// A block that runs on a smaller share of the turns of its loop, or of the entries, is placed after the others.
const COLD: f32 = 0.1;
/// A switch uses a table if it has so many keys, and at least one in so many of its entries is one.
const MIN_TABLE_KEYS: usize = 4;
const MAX_TABLE_SPREAD: i64 = 8;

/// A path at the end of a block of Cranelift's, which has no terminator yet.
#[derive(Clone)]
pub(super) struct Arrival {
    from: Block,
    block: ir::Block,
    places: Vec<(Value, Whereabouts)>,
    recent: Recent,
}

/// How a block that several paths lead to wants the values that are live there.
#[derive(Clone)]
pub(super) struct Meeting {
    block: ir::Block,
    /// Those that come in parameters, after the block's own.
    passed: Vec<Value>,
    saved: Vec<Value>,
}

pub(super) fn arguments(values: &[ir::Value]) -> Vec<BlockArg> {
    values.iter().copied().map(BlockArg::Value).collect()
}

impl Lowering<'_> {
    pub(super) fn new_block(&mut self, is_cold: bool) -> ir::Block {
        let block = self.cursor.func.dfg.make_block();
        self.cursor.func.layout.append_block(block);
        if is_cold || self.is_cold {
            self.cursor.func.layout.set_cold(block);
        }
        block
    }

    pub(super) fn current_block(&self) -> ir::Block {
        self.cursor.current_block().expect("the cursor is in a block")
    }

    pub(super) fn parameter(&mut self, block: ir::Block, of: ir::Type) -> ir::Value {
        self.cursor.func.dfg.append_block_param(block, of)
    }

    /// Goes to `other` if `condition` is as given, and otherwise goes on in a new block.
    pub(super) fn leave_if(&mut self, condition: ir::Value, outcome: bool, other: ir::Block, passed: &[ir::Value]) {
        let (next, passed) = (self.new_block(false), arguments(passed));
        let condition = if outcome { condition } else { self.negated(condition) };
        self.ins().brif(condition, other, &passed, next, &[]);
        self.cursor.goto_bottom(next);
    }

    /// Records that the current path goes on to `to`, from the end of Cranelift's `block`.
    pub(super) fn arrive(&mut self, from: Block, to: Block, block: ir::Block) {
        let live = self.plan.live[to.index()].ones().map(|index| Value(index as u32));
        let passed =
            self.graph[from].end.inputs().iter().copied().filter(|_| matches!(self.graph[from].end, End::Jump(..)));
        let places = live.chain(passed).map(|value| (value, self.places[value.index()])).collect();
        self.arrivals[to.index()].push(Arrival { from, block, places, recent: self.recent.clone() });
    }

    fn resume(&mut self, arrival: &Arrival) {
        self.cursor.goto_bottom(arrival.block);
        arrival.places.iter().for_each(|&(value, place)| self.places[value.index()] = place);
        self.recent = arrival.recent.clone();
    }

    pub(super) fn is_cold(&self, block: Block) -> bool {
        self.graph[block].frequency < COLD * self.plan.turns[block.index()].max(COLD)
    }

    pub(super) fn block(&mut self, block: Block) {
        let (arrivals, data) = (std::mem::take(&mut self.arrivals[block.index()]), &self.graph[block]);
        self.is_cold = self.is_cold(block);
        match &arrivals[..] {
            _ if block == Graph::ENTRY => {}
            [only] if self.plan.flow.predecessors(block).len() == 1 && data.parameters.is_empty() => self.resume(only),
            _ => self.meet(block, &arrivals),
        }
        match (&data.end, data.body.split_last()) {
            (&End::Catch(successors), Some((&call, others))) => {
                others.iter().for_each(|&value| self.node(value));
                self.call(call, Some((block, successors)));
            }
            _ => {
                data.body.iter().for_each(|&value| self.node(value));
                self.end(block);
            }
        }
    }

    fn meet(&mut self, block: Block, arrivals: &[Arrival]) {
        let frequency = |arrival: &&Arrival| self.graph[arrival.from].frequency;
        let likeliest =
            arrivals.iter().max_by(|a, b| frequency(a).total_cmp(&frequency(b))).expect("the block is reachable");
        let (held, live) = (self.plan.held_in_loop.get(&block), self.plan.live[block.index()].count_ones(..));
        let mut meeting = Meeting { block: self.new_block(false), passed: Vec::new(), saved: Vec::new() };
        let mut places = Vec::new();
        for (position, &(value, place)) in likeliest.places[..live].iter().enumerate() {
            let is_read = self.plan.read[block.index()][value.index()];
            let in_register =
                held.map_or(place.register.is_some() && (is_read || !place.is_saved), |held| held[value.index()]);
            let is_shared =
                held.is_none() && arrivals.iter().all(|it| it.places[position].1.register == place.register);
            let is_saved = place.is_saved || !in_register;
            meeting.passed.extend((in_register && !is_shared).then_some(value));
            meeting.saved.extend(is_saved.then_some(value));
            places
                .push((value, Whereabouts { register: place.register.filter(|_| in_register && is_shared), is_saved }));
        }
        for arrival in arrivals {
            self.resume(arrival);
            self.jump(arrival.from, &meeting);
        }
        self.cursor.goto_bottom(meeting.block);
        self.recent = Recent::default();
        places.into_iter().for_each(|(value, place)| self.places[value.index()] = place);
        let own = &self.graph[block].parameters;
        let registers: Vec<ir::Value> = own
            .iter()
            .chain(&meeting.passed)
            .map(|&it| self.parameter(meeting.block, type_of(self.graph.kind(it))))
            .collect();
        meeting
            .passed
            .iter()
            .zip(&registers[own.len()..])
            .for_each(|(value, &it)| self.places[value.index()].register = Some(it));
        own.iter().zip(registers).for_each(|(&value, register)| self.define(value, register));
        if held.is_some() {
            self.headers.insert(block, meeting);
        }
    }

    /// Ends the current path with the jump of `from`.
    fn jump(&mut self, from: Block, meeting: &Meeting) {
        let inputs = self.graph[from].end.inputs().iter().chain(&meeting.passed);
        let registers: Vec<ir::Value> = inputs.map(|&value| self.get(value)).collect();
        meeting.saved.iter().for_each(|&value| self.save(value));
        self.ins().jump(meeting.block, &arguments(&registers));
    }

    /// A block of Cranelift's for a successor that has no other predecessor.
    pub(super) fn successor(&mut self, from: Block, to: Block) -> ir::Block {
        let was_cold = std::mem::replace(&mut self.is_cold, false);
        let block = self.new_block(self.is_cold(to));
        self.is_cold = was_cold;
        self.arrive(from, to, block);
        block
    }

    fn end(&mut self, block: Block) {
        match &self.graph[block].end {
            End::Jump(target, _) => match self.headers.get(target).cloned() {
                Some(meeting) => self.jump(block, &meeting),
                None => self.arrive(block, *target, self.current_block()),
            },
            &End::Branch(condition, [taken, other]) => {
                let condition = self.get(condition);
                let blocks = [taken, other].map(|to| self.successor(block, to));
                // Cranelift lays out the second target next.
                if self.graph[taken].frequency <= self.graph[other].frequency {
                    self.ins().brif(condition, blocks[0], &[], blocks[1], &[]);
                } else {
                    let opposite = self.negated(condition);
                    self.ins().brif(opposite, blocks[1], &[], blocks[0], &[]);
                }
            }
            End::Switch(key, keys, targets) => {
                let (key, mut blocks) = (self.get(*key), rustc_hash::FxHashMap::default());
                let mut target = |&to: &Block| *blocks.entry(to).or_insert_with(|| self.successor(block, to));
                let cases: Vec<(i32, ir::Block)> = keys.iter().copied().zip(targets.iter().map(&mut target)).collect();
                let default = target(&targets[keys.len()]);
                self.switch(key, &cases, default);
            }
            &End::Return(result) => {
                let result = result
                    .map(|value| (self.get(value), self.graph.kind(value)))
                    .map(|(it, kind)| self.widen(it, kind));
                self.ins().return_(result.as_slice());
            }
            &End::Throw(exception) => self.throw(exception),
            End::Unreachable
                if self.graph[block].body.last().is_some_and(|&it| matches!(self.graph[it].op, Op::Exit(_))) => {}
            End::Unreachable | End::Catch(_) => self.never(),
        }
    }

    /// Ends a block that control does not get to the end of.
    pub(super) fn never(&mut self) {
        self.ins().trap(ir::TrapCode::unwrap_user(1));
    }

    fn switch(&mut self, key: ir::Value, cases: &[(i32, ir::Block)], default: ir::Block) {
        let spread = cases.last().map_or(0, |last| i64::from(last.0) - i64::from(cases[0].0) + 1);
        if cases.len() < MIN_TABLE_KEYS {
            for &(case, target) in cases {
                let is_case = self.ins().icmp_imm_u(IntCC::Equal, key, i64::from(case as u32));
                self.leave_if(is_case, true, target, &[]);
            }
            self.ins().jump(default, &[]);
        } else if spread <= cases.len() as i64 * MAX_TABLE_SPREAD {
            let default = self.cursor.func.dfg.block_call(default, &[]);
            let mut entries = vec![default; spread as usize];
            for &(case, target) in cases {
                entries[case.abs_diff(cases[0].0) as usize] = self.cursor.func.dfg.block_call(target, &[]);
            }
            let table = self.cursor.func.create_jump_table(ir::JumpTableData::new(default, &entries));
            let lowest = self.ins().iconst(types::I32, i64::from(cases[0].0 as u32));
            let index = self.ins().isub(key, lowest);
            self.ins().br_table(index, table);
        } else {
            let ((lower, upper), above) = (cases.split_at(cases.len() / 2), self.new_block(false));
            let middle = self.int(upper[0].0 as u32);
            let is_upper = self.ins().icmp(IntCC::SignedGreaterThanOrEqual, key, middle);
            self.leave_if(is_upper, true, above, &[]);
            self.switch(key, lower, default);
            self.cursor.goto_bottom(above);
            self.switch(key, upper, default);
        }
    }
}
