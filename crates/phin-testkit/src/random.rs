//! Random Java methods, for what a translator gets wrong: values left on the operand stack across assignments, branches,
//! inlined calls, exceptions and collections.

use fastrand::Rng;

/// The methods of one program.
pub const METHODS: usize = 120;
/// How often each is called.
pub const CALLS: i32 = 12;
/// The seed decides how many statements a program's methods have. Each holds others, up to four deep.
const MAX_STATEMENTS: u64 = 6;

#[derive(Clone, Copy)]
enum Type {
    Int,
    Long,
    Double,
    Bool,
    Node,
}

/// In a form, `I`, `L`, `D`, `B` and `N` after `$` stand for an expression of that type, `S` for a statement, and `i`,
/// `l`, `d` and `n` for something that can be assigned.
#[rustfmt::skip]
const INTS: &[&str] = &[
    "($I + $I)", "($I - $I)", "($I * $I)", "($I / $I)", "($I % 7)", "($I & $I)", "($I | 9)", "(5 ^ $I)", "($I << $I)",
    "($I >> 3)", "($I >>> $I)", "(- $I)", "((int) $L)", "((int) $D)", "((byte) $I)", "((char) $I)", "((short) $I)",
    "($B ? $I : $I)", "($i = $I)", "($i += $I)", "($i++)", "(--$i)", "$N.size()", "$N.bump()", "$N.id", "clamp($I)",
    "count($N)", "narrow($I)", "($N.b += $I)", "($N.s -= $I)", "($N.c++)", "(bytes[$I & 3] += $I)", "(chars[$I & 3]++)",
    "ints[$I & 7]", "new int[$I % 4].length", "new long[2][$I & 3][1].length", "((Sized) $N).size()", "((int) ($N.f += $I))",
    "lesser($I, $I)", "magnitude($I)", "rotated($I, $I)", "ones($L)", "within($I & 15, $I)", "halved($I)",
];
#[rustfmt::skip]
const LONGS: &[&str] = &[
    "($L + $L)", "($L - $I)", "($L * 6364136223846793005L)", "($L / $L)", "($L % 1000003)", "($L ^ $L)", "($L << $I)",
    "($L >> $I)", "($L >>> 7)", "(- $L)", "((long) $D)", "($B ? $L : $L)", "($l = $L)", "($l -= $L)", "($l++)",
    "$N.add($L)", "$N.twice($L)", "many($I, $L, $D, $N, $I, $L, $I, $I)", "greater($L, $L)",
];
#[rustfmt::skip]
const DOUBLES: &[&str] = &[
    "($D + $D)", "($D * $D)", "($D / $D)", "($D - $I)", "($D % 3)", "(- $D)", "((double) $L)", "((float) $D / $I)",
    "($B ? $D : $D)", "($d = $D)", "($d += $D)",
];
#[rustfmt::skip]
const BOOLS: &[&str] = &[
    "($I < $I)", "($I == 2)", "(100000 >= $I)", "($L > $L)", "($L != 0)", "($L <= 1L << 40)", "($D < $D)", "($D >= $D)",
    "($D == 0)", "((float) $D > $I)", "($B && $B)", "($B || $B)", "(!$B)", "($N == null)", "($N != $N)",
    "($N instanceof Leaf)", "((Object) $N instanceof Sized)", "$N.isOdd()", "($N.z ^= $B)",
];
#[rustfmt::skip]
const NODES: &[&str] = &[
    "new Node($I)", "((Node) new Leaf($I))", "((Node) new Pair($I, $N))", "$N.next()", "same($N)", "pick($I, $N, $N)",
    "$N.orElse($N)", "($B ? $N : $N)", "($n = $N)", "((Node) (Pair) $N)", "(leaves[0] = $N)",
];
#[rustfmt::skip]
const STATEMENTS: &[&str] = &[
    "$i = $I;", "$l += $L;", "$d = $D;", "$n = $N;", "sum = sum * 31 + $I;", "sum ^= $L;", "probe();", "{ $S $S $S }",
    "if ($B) { $S } else { $S }", "if ($B) return sum + $I;", "for (int k$# = 0; k$# < 5; k$#++) { $S $S }",
    "{ int k$# = 3; do { $S } while (--k$# > 0); }", "{ Node t$# = $N; $S sum += t$#.id; }", "{ long t$# = $L; $S sum += t$#; }",
    "try { $S $S } catch (RuntimeException e$#) { sum += kind(e$#); $S }", "try { $S } finally { $S }",
    "synchronized ($N) { $S }", "switch ($I & 3) { case 0: $S case 1: $S break; case 2: $S break; default: $S }",
    "try { $S $S } catch (ArithmeticException | NullPointerException e$#) { $S }",
    "for (int k$# = $I & 7, end$# = $I & 63; k$# < end$#; k$#++) b += 3;",
    "for (int k$# = 4; k$# >= 1; k$#--) sum = sum * 3 + ints[k$# + (a & 1)];",
    "switch ($I % 50) { case -7: $S break; case 0: $S case 31: $S }",
];

struct Generator {
    random: Rng,
    names: usize,
}

impl Generator {
    fn pick(&mut self, forms: &[&str], depth: u32) -> String {
        let mut parts = forms[self.random.usize(..forms.len())].split('$');
        let mut text = parts.next().unwrap().to_owned();
        self.names += 1;
        let name = self.names;
        for part in parts {
            text += &match part.as_bytes()[0] {
                b'I' => self.expression(Type::Int, depth),
                b'L' => self.expression(Type::Long, depth),
                b'D' => self.expression(Type::Double, depth),
                b'B' => self.expression(Type::Bool, depth),
                b'N' => self.expression(Type::Node, depth),
                b'S' if depth <= 2 => self.pick(&STATEMENTS[..7], 3),
                b'S' => self.pick(STATEMENTS, depth - 1),
                b'i' => self.pick(&["a", "b", "a", "si", "x.i", "ints[a & 3]"], 0),
                b'l' => self.pick(&["c", "c", "sl", "y.l", "x.shared", "longs[b & 1]"], 0),
                b'd' => self.pick(&["e", "sd", "x.d", "doubles[a & 1]"], 0),
                b'n' => self.pick(&["x", "y", "sn", "x.next", "nodes[b & 1]"], 0),
                _ => name.to_string(),
            };
            text += &part[1..];
        }
        text
    }

    fn expression(&mut self, of: Type, depth: u32) -> String {
        let (leaves, forms): (&[&str], _) = match of {
            Type::Int => (&["$i", "$i", "$i", "1", "-3", "70000", "LIMIT"], INTS),
            Type::Long => (&["$l", "$l", "1L", "0x123456789L"], LONGS),
            Type::Double => (&["$d", "$d", "0.0", "2.5"], DOUBLES),
            Type::Bool => (&["(a > b)", "x.z", "(LIMIT > 3)"], BOOLS),
            Type::Node => (&["x", "y", "x", "y", "$n", "FIXED"], NODES),
        };
        if depth == 0 || self.random.u32(..4) == 0 {
            self.pick(leaves, 0)
        } else {
            self.pick(forms, (depth - 1).min(2))
        }
    }

    fn method(&mut self, index: usize, statements: u64) -> String {
        let guarded = ["try { $S } catch (RuntimeException e$#) { sum += kind(e$#); }"];
        let body: Vec<String> = (0..statements).map(|_| self.pick(&guarded, 5)).collect();
        format!(
            "static long m{index}(int a) {{
                int b = a * 7 - 9; long c = b, sum = 0; double e = a / 3.0; Node x = new Node(a), y = new Pair(b, x);
                int[] ints = new int[6]; long[] longs = new long[2]; double[] doubles = new double[2];
                byte[] bytes = new byte[4]; char[] chars = new char[4]; Node[] nodes = {{x, y}}, leaves = new Leaf[1];
                {}
                return sum + a + b + c + (long) e + count(x) + count(y) + ints[1] + longs[0] + si + sl;
            }}",
            body.join("\n")
        )
    }
}

/// The class `Generated`, which extends `fixtures/interpreter/Model.java` with methods `long mN(int)`. Its `main` prints
/// each one's results for `0..CALLS`.
pub fn program(seed: u64) -> String {
    let mut generator = Generator { random: Rng::with_seed(seed), names: 0 };
    let bodies: String =
        (0..METHODS).map(|index| generator.method(index, MAX_STATEMENTS - seed % MAX_STATEMENTS)).collect();
    let prints =
        (0..METHODS).map(|index| format!("for (int n = 0; n < {CALLS}; n++) System.out.println(m{index}(n));\n"));
    format!(
        "class Generated extends Model {{
            static boolean isOracle;
            static native void nativeProbe();
            static void probe() {{ if (!isOracle) nativeProbe(); }}
            static int kind(Object e) {{
                return e instanceof NullPointerException ? 1 : e instanceof ArithmeticException ? 2
                    : e instanceof ClassCastException ? 3 : e instanceof ArrayStoreException ? 4
                    : e instanceof NegativeArraySizeException ? 5 : 6;
            }}
            {bodies}
            public static void main(String[] args) {{ isOracle = true; {} }}
        }}",
        prints.collect::<String>()
    )
}
