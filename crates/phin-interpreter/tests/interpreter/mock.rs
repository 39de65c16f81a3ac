//! The least VM that runs programs which use nothing of the class library but `Object` and some exception classes.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use phin_classfile::{BaseType, Bci, Instruction, Mutf8, PoolIndex, Release};
use phin_classpath::{BootClassPath, BootOverrides, Jdk};
use phin_heap::{Heap, Local, RootVisitor, ShapeSpec, Width};
use phin_interpreter::*;
use phin_linker::{
    Cause, Dispatch, ExceptionKind, FieldUse, InvokeKind, LinkageError, Loader, Module, ModuleSpec, ThreadId,
};
use phin_loader::{ClassBytes, Executor, Host, Registry};

const STATICS_OFFSET: u32 = 16;

thread_local! {
    /// The depths of the native stack at which Java code has called `probe`.
    pub static PROBED_DEPTHS: RefCell<BTreeSet<usize>> = RefCell::default();
}

pub struct Vm {
    pub thread: Box<Thread>,
    world: &'static World,
}

struct World {
    registry: Registry<Running>,
    library: BootClassPath,
    folder: PathBuf,
    compile: Option<Compile>,
}

/// What the VM does with a request for compiled code.
pub type Compile = Box<dyn Fn(&mut Thread, Request) + Send + Sync>;

impl Vm {
    /// Finds classes in `folder`, and collects at every `stress`th allocation unless that is zero. `compiler` is asked
    /// for code after that many calls.
    pub fn new(folder: &Path, stress: u32, compiler: Option<(u32, Compile)>) -> Self {
        let (threshold, compile) = compiler.unzip();
        let jdk = Jdk::installed().pop().unwrap();
        let world = Box::leak(Box::new(World {
            registry: Registry::new(phin_loader::Config::new(Release::LATEST)),
            library: BootClassPath::open(&jdk, &BootOverrides::default()).unwrap(),
            folder: folder.into(),
            compile,
        }));
        let config =
            phin_heap::Config { max_bytes: Some(64 << 20), stress: NonZeroU32::new(stress), ..Default::default() };
        let machine = Box::leak(Box::new(Machine::new(&*world, threshold)));
        // SAFETY: Each world has one heap, which its thread keeps.
        let heap = unsafe { Heap::new(config, Roots) }.unwrap();
        let mut thread = Box::new(Thread::new(machine, &heap, 256 << 10).unwrap());
        // SAFETY: It is boxed.
        unsafe { thread.attach(0) };
        let base = ModuleSpec { name: "java.base".into(), version: None, location: None, open: true };
        world.registry.boot().define_module(base, &["java/lang", "java/io"].map(Mutf8::from_ascii)).unwrap();
        let mut session = Session(&mut thread, world);
        world.registry.load_boot(&mut session, "java/lang/Object").unwrap();
        world.registry.primitives().iter().for_each(|&class| session.class_created(class, None).unwrap());
        Self { thread, world }
    }

    /// A static method, whose class is initialized.
    pub fn method(&mut self, class: &str, name: &str) -> Method {
        let mut session = Session(&mut self.thread, self.world);
        let class = self.world.registry.load_boot(&mut session, class).unwrap();
        self.world.registry.initialize(&mut session, class, Cause::default()).unwrap();
        class.methods().find(|method| method.name() == name).unwrap()
    }

    /// Calls a method from `int` to `long`. An exception is given as its class's name.
    pub fn call(&mut self, method: Method, argument: i32) -> Result<i64, String> {
        let result = self.thread.call(method, &[Value::Int(argument)]).map(|value| value.to_bits() as i64);
        result.map_err(|_| class_of(self.thread.obj(self.thread.take_exception().unwrap())).java_name())
    }
}

struct Roots;

impl phin_heap::Host for Roots {
    unsafe fn scan_thread(&self, client: *mut (), visitor: &mut dyn RootVisitor) {
        // SAFETY: The one mutator is a `Thread`'s.
        unsafe { Thread::scan(client, visitor) }
    }
}

struct Session<'t>(&'t mut Thread, &'static World);

impl Host<Running> for Session<'_> {
    type Exception = Local;
    type Payload = ();

    fn thread(&self) -> ThreadId {
        ThreadId(1)
    }

    fn boot_class(&mut self, name: Mutf8<'_>, _: Module<Running>) -> phin_linker::Result<Option<ClassBytes>, Local> {
        let own = std::fs::read(self.1.folder.join(format!("{name}.class"))).ok().map(Cow::Owned);
        let bytes = own.or_else(|| self.1.library.find(name.as_bytes()).unwrap().map(|class| class.bytes));
        Ok(bytes.map(|bytes| ClassBytes { bytes, source: None }))
    }

    fn load_class(&mut self, _: Loader<Running>, _: Mutf8<'_>, _: Cause) -> phin_linker::Result<Option<Class>, Local> {
        unreachable!("there is only the bootstrap loader")
    }

    fn classify(&mut self, _: &Local) -> ExceptionKind {
        ExceptionKind::Error
    }

    fn record(&mut self, _: &Local) -> LinkageError {
        unreachable!("no exception is a linkage error")
    }

    fn class_created(&mut self, class: Class, _: Option<()>) -> phin_linker::Result<(), Local> {
        let (heap, layout) = (Arc::clone(self.0.heap()), class.layout());
        let new_shape = |layout: ShapeSpec<'_>| heap.new_shape(heap.permanent_owner(), layout).unwrap();
        let shape = new_shape(match class.component().map(Class::base_type) {
            None => ShapeSpec::Instance { size: layout.instance_size(), references: layout.reference_offsets() },
            Some(None) => ShapeSpec::ReferenceArray,
            Some(Some(BaseType::Boolean | BaseType::Byte)) => ShapeSpec::PrimitiveArray(Width::One),
            Some(Some(BaseType::Char | BaseType::Short)) => ShapeSpec::PrimitiveArray(Width::Two),
            Some(Some(BaseType::Int | BaseType::Float)) => ShapeSpec::PrimitiveArray(Width::Four),
            Some(Some(BaseType::Long | BaseType::Double)) => ShapeSpec::PrimitiveArray(Width::Eight),
        });
        let mirror = heap.permanent_owner().new_cell();
        install_class(class, Residence { shape, mirror, statics_offset: STATICS_OFFSET }, false);
        self.0.announce_class(class);
        let references: Vec<u32> =
            layout.static_reference_offsets().iter().map(|offset| STATICS_OFFSET + offset).collect();
        let statics =
            new_shape(ShapeSpec::Instance { size: STATICS_OFFSET + layout.static_size(), references: &references });
        install_mirror_shape(statics, class.ancestry().last().unwrap(), class);
        let object = self.0.new_instance(statics).unwrap();
        self.0.set_cell(mirror, object);
        Ok(())
    }
}

impl Executor<Running> for Session<'_> {
    fn prepare_statics(&mut self, _: Class) -> Result<(), Local> {
        Ok(())
    }

    /// The library's own initializers would need the rest of it.
    fn run_initializer(&mut self, initializer: Method) -> Result<(), Local> {
        if initializer.holder().name().as_bytes().starts_with(b"java/") {
            return Ok(());
        }
        self.0.call(initializer, &[]).map(drop).map_err(|_| self.0.take_exception().unwrap())
    }

    fn wrap_initializer_exception(&mut self, exception: Local) -> Local {
        exception
    }

    fn initialization_failed(&mut self, _: Class, _: &phin_linker::Error<Local>) {}

    fn initialization_error(&mut self, _: Class) -> Option<Local> {
        None
    }

    fn blocking(&mut self, _: Class, wait: impl FnOnce()) {
        wait();
    }
}

impl Runtime for &'static World {
    fn link(&self, thread: &mut Thread, method: Method, _: Bci, instruction: Instruction<'_>) -> JavaResult<Action> {
        let (registry, host, holder) = (&self.registry, &mut Session(thread, self), method.holder());
        let field = |host, index, usage| registry.resolve_field(host, method, index, usage).unwrap();
        let class = |host: &mut Session<'_>, index| registry.resolve_class(host, holder, index).unwrap();
        Ok(match instruction {
            Instruction::GetField(index) => Action::GetField(field(host, index, FieldUse::GetField)),
            Instruction::PutField(index) => Action::PutField(field(host, index, FieldUse::PutField)),
            Instruction::GetStatic(index) => Action::GetStatic(field(host, index, FieldUse::GetStatic)),
            Instruction::PutStatic(index) => Action::PutStatic(field(host, index, FieldUse::PutStatic)),
            Instruction::New(index) => Action::New(class(host, index)),
            Instruction::CheckCast(index) => Action::CheckCast(class(host, index)),
            Instruction::InstanceOf(index) => Action::InstanceOf(class(host, index)),
            Instruction::NewMultiArray(index, _) => Action::NewMultiArray(class(host, index)),
            Instruction::NewArray(of) => {
                Action::NewArray(registry.array_of(host, registry.primitive(Some(of))).unwrap())
            }
            Instruction::NewReferenceArray(index) => {
                let component = class(host, index);
                Action::NewArray(registry.array_of(host, component).unwrap())
            }
            Instruction::Invoke(kind, index) => {
                let resolved = registry.resolve_method(host, holder, index, kind).unwrap();
                Action::Call(match resolved.dispatch() {
                    _ if kind == InvokeKind::Static => CallTarget::Static(resolved.method),
                    Dispatch::Direct => CallTarget::Special(resolved.method),
                    _ => CallTarget::Virtual(VirtualCall::new(resolved.class, resolved.method, kind)),
                })
            }
            other => panic!("these programs have no {other:?}"),
        })
    }

    fn initialize(&self, thread: &mut Thread, class: Class, _: Method, _: &Action) -> JavaResult<()> {
        self.registry.initialize(&mut Session(thread, self), class, Cause::default()).unwrap();
        Ok(())
    }

    fn catch_class(&self, thread: &mut Thread, holder: Class, index: PoolIndex) -> JavaResult<Class> {
        Ok(self.registry.resolve_class(&mut Session(thread, self), holder, index).unwrap())
    }

    fn raise(&self, thread: &mut Thread, fault: Trap) -> Thrown {
        let name = match fault {
            Trap::NullPointer => "NullPointerException",
            Trap::ArrayIndex { .. } => "ArrayIndexOutOfBoundsException",
            Trap::DivisionByZero => "ArithmeticException",
            Trap::NegativeArraySize(_) => "NegativeArraySizeException",
            Trap::ClassCast { .. } => "ClassCastException",
            Trap::ArrayStore(_) => "ArrayStoreException",
            Trap::StackOverflow => "StackOverflowError",
            other => panic!("these programs cause no {other:?}"),
        };
        let class = self.registry.load_boot(&mut Session(thread, self), &format!("java/lang/{name}")).unwrap();
        thread.new_object(class).map_or_else(|thrown| thrown, |exception| thread.throw(exception))
    }

    /// The only native method is `static void probe()`.
    fn bind(&self, _: &mut Thread, _: Method) -> JavaResult<NativeFn> {
        Ok(|thread, _, _| {
            let marker = 0_u8;
            if thread.native_depth() == 1 {
                PROBED_DEPTHS.with_borrow_mut(|depths| {
                    depths.insert(std::ptr::from_ref(std::hint::black_box(&marker)) as usize)
                });
            }
            Ok(0)
        })
    }

    fn compile(&self, thread: &mut Thread, request: Request) {
        self.compile.iter().for_each(|compile| compile(thread, request));
    }

    fn substitute(&self, method: Method) -> Substitute {
        let intrinsic = match method.name().as_bytes() {
            b"<init>" if method.holder().superclass().is_none() => Intrinsic::ObjectInit,
            b"lesser" => Intrinsic::Binary(Binary::MinInt),
            b"greater" => Intrinsic::Binary(Binary::MaxLong),
            b"rotated" => Intrinsic::Binary(Binary::RotateLeftInt),
            b"magnitude" => Intrinsic::Unary(Unary::AbsInt),
            b"ones" => Intrinsic::Unary(Unary::BitCountLong),
            b"within" => Intrinsic::CheckIndex,
            b"halved" => Intrinsic::Pure,
            b"invokeBasic" => Intrinsic::InvokeBasic,
            _ => return Substitute::default(),
        };
        // It declines an odd number.
        let halve: LeafFn = |_, arguments| {
            // SAFETY: The method has one argument.
            let number = unsafe { arguments.bits(0) } as i32;
            (number % 2 == 0).then_some(u64::from((number / 2) as u32))
        };
        let leaf = (intrinsic == Intrinsic::Pure).then_some(halve);
        Substitute { intrinsic: Some(intrinsic), leaf, is_native: false }
    }

    fn primitive(&self, base_type: BaseType) -> Option<Class> {
        Some(self.registry.primitive(Some(base_type)))
    }

    fn constancy(&self, field: Field) -> Constancy {
        if field.is_final() { Constancy::Final } else { Constancy::Mutable }
    }
}
