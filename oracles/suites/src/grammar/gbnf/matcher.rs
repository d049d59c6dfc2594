//! Following a grammar one character at a time.

use super::{CharSet, Gbnf, Node, NodeId, Sentences};
use pinproof_core::digest;
use rustc_hash::{FxHashMap, FxHashSet};

/// An ambiguous grammar can have more parses than memory. Past this much work a matcher gives up.
const WORK_LIMIT: usize = 400_000;

type FrameId = usize;
/// The frame below all others: reaching it means that the text is complete.
const DONE: FrameId = 0;

/// What is left to do of a sequence or a repetition. Equal frames are shared, so a stack is one number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Frame {
    node: NodeId,
    /// Items done.
    progress: u32,
    below: FrameId,
}

/// A frame, and what is known of it together with those below it.
#[derive(Clone, Copy)]
struct Stack {
    top: Frame,
    /// The length of the shortest way to finish it.
    shortest: u32,
    /// A digest of it without the optional counts.
    context: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Task {
    Enter(NodeId, FrameId),
    Resume(FrameId),
}

/// Every way to have read a text: the terminals that may come next, each with what follows it.
#[derive(Clone, Default)]
pub struct State {
    threads: Vec<(NodeId, FrameId)>,
    pub is_complete: bool,
}

impl State {
    pub fn is_dead(&self) -> bool {
        self.threads.is_empty() && !self.is_complete
    }

    /// Equal for equal states of one matcher.
    pub(super) fn identity(&self) -> u64 {
        self.threads.iter().fold(u64::from(self.is_complete), |sum, thread| sum.wrapping_add(digest(&(thread, 1))))
    }

    /// Equal for states at the same terminals, however they got there.
    pub(super) fn place(&self) -> u64 {
        self.threads.iter().fold(u64::from(self.is_complete), |sum, (node, _)| sum.wrapping_add(digest(&(node, 1))))
    }
}

pub struct Matcher<'a> {
    pub(super) grammar: &'a Gbnf,
    stacks: Vec<Stack>,
    ids: FxHashMap<Frame, FrameId>,
    seen: FxHashSet<Task>,
    tasks: Vec<Task>,
    work: usize,
}

impl<'a> Matcher<'a> {
    pub fn new(grammar: &'a Gbnf) -> Self {
        let done = Stack { top: Frame { node: grammar.root, progress: 0, below: DONE }, shortest: 0, context: 0 };
        Self {
            grammar,
            stacks: vec![done],
            ids: FxHashMap::default(),
            seen: FxHashSet::default(),
            tasks: Vec::new(),
            work: 0,
        }
    }

    /// Once true, states are incomplete and mean nothing.
    pub fn has_given_up(&self) -> bool {
        self.work > WORK_LIMIT
    }

    pub fn start(&mut self) -> State {
        self.tasks.push(Task::Enter(self.grammar.root, DONE));
        self.settle()
    }

    pub fn step(&mut self, state: &State, next: char) -> State {
        let matching = state
            .threads
            .iter()
            .filter(|(node, _)| self.grammar.set(*node).is_some_and(|set| set.overlaps(next.into(), next.into())));
        self.tasks.extend(matching.map(|(_, frame)| Task::Resume(*frame)));
        self.settle()
    }

    /// The state after a text, which is dead if the grammar refuses it, and how many bytes were allowed.
    pub fn read(&mut self, from: &State, text: &str) -> (State, usize) {
        let mut state = from.clone();
        for (offset, next) in text.char_indices() {
            state = self.step(&state, next);
            if state.is_dead() {
                return (state, offset);
            }
        }
        (state, text.len())
    }

    /// Whether some character from `low` to `high` may come next.
    pub fn allows_any(&self, state: &State, low: u32, high: u32) -> bool {
        self.sets(state).any(|set| set.overlaps(low, high))
    }

    pub(super) fn sets(&self, state: &State) -> impl Iterator<Item = &'a CharSet> {
        state.threads.iter().filter_map(|(node, _)| self.grammar.set(*node))
    }

    /// Equal for states that differ only in how often something has been repeated past its minimum.
    pub(super) fn context(&self, state: &State) -> u64 {
        state
            .threads
            .iter()
            .fold(state.place(), |sum, (node, frame)| sum.wrapping_add(digest(&(node, self.stacks[*frame].context))))
    }

    /// The shortest text that completes a state.
    pub(super) fn completion(&self, state: &State, sentences: &Sentences) -> Option<String> {
        let mut text = String::new();
        if !state.is_complete {
            let length = |(node, frame): &&(NodeId, FrameId)| {
                self.grammar.shortest[*node].saturating_add(self.stacks[*frame].shortest)
            };
            let &(terminal, mut frame) = state.threads.iter().min_by_key(length)?;
            sentences.write(terminal, 1, &mut text)?;
            while frame != DONE {
                self.rest_of(self.stacks[frame].top)
                    .try_for_each(|(node, times)| sentences.write(node, times, &mut text))?;
                frame = self.stacks[frame].top.below;
            }
        }
        Some(text)
    }

    /// The nodes that a frame still owes, each with how many times.
    fn rest_of(&self, frame: Frame) -> impl Iterator<Item = (NodeId, u32)> + use<'a> {
        let (items, times) = match &self.grammar.nodes[frame.node] {
            node @ Node::Repeat { min, .. } => (node.children(), min.saturating_sub(frame.progress)),
            node => (&node.children()[frame.progress as usize..], 1),
        };
        items.iter().map(move |item| (*item, times))
    }

    fn push(&mut self, frame: Frame) -> FrameId {
        if let Some(id) = self.ids.get(&frame) {
            return *id;
        }
        let below = self.stacks[frame.below];
        let lengths = self.rest_of(frame).map(|(node, times)| self.grammar.shortest[node].saturating_mul(times));
        let place = match self.grammar.nodes[frame.node] {
            Node::Repeat { min, .. } => frame.progress.min(min),
            _ => frame.progress,
        };
        let shortest = lengths.fold(below.shortest, u32::saturating_add);
        self.stacks.push(Stack { top: frame, shortest, context: digest(&(frame.node, place, below.context)) });
        self.ids.insert(frame, self.stacks.len() - 1);
        self.stacks.len() - 1
    }

    /// Runs the tasks until each waits at a terminal.
    fn settle(&mut self) -> State {
        let mut state = State::default();
        self.seen.clear();
        while let Some(task) = self.tasks.pop() {
            self.work += 1;
            if self.has_given_up() || !self.seen.insert(task) {
                continue;
            }
            let frame = match task {
                Task::Resume(DONE) => {
                    state.is_complete = true;
                    continue;
                }
                Task::Resume(frame) => self.stacks[frame].top,
                Task::Enter(node, below) => Frame { node, progress: 0, below },
            };
            let Frame { node, progress, below } = frame;
            match &self.grammar.nodes[node] {
                Node::Chars(_) | Node::Tokens(_) => state.threads.push((node, below)),
                node @ (Node::Choice(_) | Node::Rule(_)) => {
                    self.tasks.extend(node.children().iter().map(|child| Task::Enter(*child, below)))
                }
                Node::Sequence(items) => {
                    let task = match items[progress as usize..] {
                        [] => Task::Resume(below),
                        [last] => Task::Enter(last, below),
                        [next, ..] => Task::Enter(next, self.push(Frame { progress: progress + 1, ..frame })),
                    };
                    self.tasks.push(task);
                }
                &Node::Repeat { item, min, max } => {
                    self.tasks.extend((progress >= min).then_some(Task::Resume(below)));
                    if max.is_none_or(|max| progress < max) {
                        // Without a maximum, counts past the minimum are all alike.
                        let again = self.push(Frame { progress: (progress + 1).min(max.unwrap_or(min)), ..frame });
                        self.tasks.push(Task::Enter(item, again));
                    }
                }
            }
        }
        state
    }
}

impl Gbnf {
    fn set(&self, node: NodeId) -> Option<&CharSet> {
        if let Node::Chars(set) = &self.nodes[node] { Some(set) } else { None }
    }
}
