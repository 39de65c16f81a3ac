//! Opcodes and their mnemonics (JVMS chapter 7).

use std::fmt;

/// The first byte of an instruction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Opcode(pub u8);

macro_rules! opcodes {
    ($($byte:literal $name:ident $mnemonic:literal,)*) => {
        impl Opcode {
            $(#[doc = concat!("`", $mnemonic, "`")] pub const $name: Self = Self($byte);)*

            /// The specification's name for it, or `"illegal"` if there is no such instruction.
            pub const fn mnemonic(self) -> &'static str {
                match self.0 {
                    $($byte => $mnemonic,)*
                    _ => "illegal",
                }
            }
        }
    };
}

opcodes! {
    0x00 NOP "nop", 0x01 ACONST_NULL "aconst_null", 0x02 ICONST_M1 "iconst_m1", 0x03 ICONST_0 "iconst_0",
    0x04 ICONST_1 "iconst_1", 0x05 ICONST_2 "iconst_2", 0x06 ICONST_3 "iconst_3", 0x07 ICONST_4 "iconst_4",
    0x08 ICONST_5 "iconst_5", 0x09 LCONST_0 "lconst_0", 0x0a LCONST_1 "lconst_1", 0x0b FCONST_0 "fconst_0",
    0x0c FCONST_1 "fconst_1", 0x0d FCONST_2 "fconst_2", 0x0e DCONST_0 "dconst_0", 0x0f DCONST_1 "dconst_1",
    0x10 BIPUSH "bipush", 0x11 SIPUSH "sipush", 0x12 LDC "ldc", 0x13 LDC_W "ldc_w", 0x14 LDC2_W "ldc2_w",
    0x15 ILOAD "iload", 0x16 LLOAD "lload", 0x17 FLOAD "fload", 0x18 DLOAD "dload", 0x19 ALOAD "aload",
    0x1a ILOAD_0 "iload_0", 0x1b ILOAD_1 "iload_1", 0x1c ILOAD_2 "iload_2", 0x1d ILOAD_3 "iload_3",
    0x1e LLOAD_0 "lload_0", 0x1f LLOAD_1 "lload_1", 0x20 LLOAD_2 "lload_2", 0x21 LLOAD_3 "lload_3",
    0x22 FLOAD_0 "fload_0", 0x23 FLOAD_1 "fload_1", 0x24 FLOAD_2 "fload_2", 0x25 FLOAD_3 "fload_3",
    0x26 DLOAD_0 "dload_0", 0x27 DLOAD_1 "dload_1", 0x28 DLOAD_2 "dload_2", 0x29 DLOAD_3 "dload_3",
    0x2a ALOAD_0 "aload_0", 0x2b ALOAD_1 "aload_1", 0x2c ALOAD_2 "aload_2", 0x2d ALOAD_3 "aload_3",
    0x2e IALOAD "iaload", 0x2f LALOAD "laload", 0x30 FALOAD "faload", 0x31 DALOAD "daload", 0x32 AALOAD "aaload",
    0x33 BALOAD "baload", 0x34 CALOAD "caload", 0x35 SALOAD "saload", 0x36 ISTORE "istore", 0x37 LSTORE "lstore",
    0x38 FSTORE "fstore", 0x39 DSTORE "dstore", 0x3a ASTORE "astore", 0x3b ISTORE_0 "istore_0",
    0x3c ISTORE_1 "istore_1", 0x3d ISTORE_2 "istore_2", 0x3e ISTORE_3 "istore_3", 0x3f LSTORE_0 "lstore_0",
    0x40 LSTORE_1 "lstore_1", 0x41 LSTORE_2 "lstore_2", 0x42 LSTORE_3 "lstore_3", 0x43 FSTORE_0 "fstore_0",
    0x44 FSTORE_1 "fstore_1", 0x45 FSTORE_2 "fstore_2", 0x46 FSTORE_3 "fstore_3", 0x47 DSTORE_0 "dstore_0",
    0x48 DSTORE_1 "dstore_1", 0x49 DSTORE_2 "dstore_2", 0x4a DSTORE_3 "dstore_3", 0x4b ASTORE_0 "astore_0",
    0x4c ASTORE_1 "astore_1", 0x4d ASTORE_2 "astore_2", 0x4e ASTORE_3 "astore_3", 0x4f IASTORE "iastore",
    0x50 LASTORE "lastore", 0x51 FASTORE "fastore", 0x52 DASTORE "dastore", 0x53 AASTORE "aastore",
    0x54 BASTORE "bastore", 0x55 CASTORE "castore", 0x56 SASTORE "sastore", 0x57 POP "pop", 0x58 POP2 "pop2",
    0x59 DUP "dup", 0x5a DUP_X1 "dup_x1", 0x5b DUP_X2 "dup_x2", 0x5c DUP2 "dup2", 0x5d DUP2_X1 "dup2_x1",
    0x5e DUP2_X2 "dup2_x2", 0x5f SWAP "swap", 0x60 IADD "iadd", 0x61 LADD "ladd", 0x62 FADD "fadd",
    0x63 DADD "dadd", 0x64 ISUB "isub", 0x65 LSUB "lsub", 0x66 FSUB "fsub", 0x67 DSUB "dsub", 0x68 IMUL "imul",
    0x69 LMUL "lmul", 0x6a FMUL "fmul", 0x6b DMUL "dmul", 0x6c IDIV "idiv", 0x6d LDIV "ldiv", 0x6e FDIV "fdiv",
    0x6f DDIV "ddiv", 0x70 IREM "irem", 0x71 LREM "lrem", 0x72 FREM "frem", 0x73 DREM "drem", 0x74 INEG "ineg",
    0x75 LNEG "lneg", 0x76 FNEG "fneg", 0x77 DNEG "dneg", 0x78 ISHL "ishl", 0x79 LSHL "lshl", 0x7a ISHR "ishr",
    0x7b LSHR "lshr", 0x7c IUSHR "iushr", 0x7d LUSHR "lushr", 0x7e IAND "iand", 0x7f LAND "land", 0x80 IOR "ior",
    0x81 LOR "lor", 0x82 IXOR "ixor", 0x83 LXOR "lxor", 0x84 IINC "iinc", 0x85 I2L "i2l", 0x86 I2F "i2f",
    0x87 I2D "i2d", 0x88 L2I "l2i", 0x89 L2F "l2f", 0x8a L2D "l2d", 0x8b F2I "f2i", 0x8c F2L "f2l", 0x8d F2D "f2d",
    0x8e D2I "d2i", 0x8f D2L "d2l", 0x90 D2F "d2f", 0x91 I2B "i2b", 0x92 I2C "i2c", 0x93 I2S "i2s",
    0x94 LCMP "lcmp", 0x95 FCMPL "fcmpl", 0x96 FCMPG "fcmpg", 0x97 DCMPL "dcmpl", 0x98 DCMPG "dcmpg",
    0x99 IFEQ "ifeq", 0x9a IFNE "ifne", 0x9b IFLT "iflt", 0x9c IFGE "ifge", 0x9d IFGT "ifgt", 0x9e IFLE "ifle",
    0x9f IF_ICMPEQ "if_icmpeq", 0xa0 IF_ICMPNE "if_icmpne", 0xa1 IF_ICMPLT "if_icmplt", 0xa2 IF_ICMPGE "if_icmpge",
    0xa3 IF_ICMPGT "if_icmpgt", 0xa4 IF_ICMPLE "if_icmple", 0xa5 IF_ACMPEQ "if_acmpeq", 0xa6 IF_ACMPNE "if_acmpne",
    0xa7 GOTO "goto", 0xa8 JSR "jsr", 0xa9 RET "ret", 0xaa TABLESWITCH "tableswitch",
    0xab LOOKUPSWITCH "lookupswitch", 0xac IRETURN "ireturn", 0xad LRETURN "lreturn", 0xae FRETURN "freturn",
    0xaf DRETURN "dreturn", 0xb0 ARETURN "areturn", 0xb1 RETURN "return", 0xb2 GETSTATIC "getstatic",
    0xb3 PUTSTATIC "putstatic", 0xb4 GETFIELD "getfield", 0xb5 PUTFIELD "putfield",
    0xb6 INVOKEVIRTUAL "invokevirtual", 0xb7 INVOKESPECIAL "invokespecial", 0xb8 INVOKESTATIC "invokestatic",
    0xb9 INVOKEINTERFACE "invokeinterface", 0xba INVOKEDYNAMIC "invokedynamic", 0xbb NEW "new",
    0xbc NEWARRAY "newarray", 0xbd ANEWARRAY "anewarray", 0xbe ARRAYLENGTH "arraylength", 0xbf ATHROW "athrow",
    0xc0 CHECKCAST "checkcast", 0xc1 INSTANCEOF "instanceof", 0xc2 MONITORENTER "monitorenter",
    0xc3 MONITOREXIT "monitorexit", 0xc4 WIDE "wide", 0xc5 MULTIANEWARRAY "multianewarray", 0xc6 IFNULL "ifnull",
    0xc7 IFNONNULL "ifnonnull", 0xc8 GOTO_W "goto_w", 0xc9 JSR_W "jsr_w",
}

impl Opcode {
    /// The length of an instruction with this opcode. `None` for the switches and `wide`, whose lengths vary, and for
    /// bytes that are no opcode.
    #[inline]
    pub const fn length(self) -> Option<usize> {
        const LENGTHS: [u8; 256] = {
            let (mut lengths, mut opcode) = ([0; 256], 0);
            while opcode < 256 {
                lengths[opcode] = match opcode {
                    0xaa | 0xab | 0xc4 | 0xca.. => 0,
                    0x10 | 0x12 | 0x15..=0x19 | 0x36..=0x3a | 0xa9 | 0xbc => 2,
                    0x11 | 0x13 | 0x14 | 0x84 | 0x99..=0xa8 | 0xb2..=0xb8 | 0xbb | 0xbd | 0xc0 | 0xc1 | 0xc6 | 0xc7 => {
                        3
                    }
                    0xc5 => 4,
                    0xb9 | 0xba | 0xc8 | 0xc9 => 5,
                    _ => 1,
                };
                opcode += 1;
            }
            lengths
        };
        match LENGTHS[self.0 as usize] {
            0 => None,
            length => Some(length as usize),
        }
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.mnemonic())
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#04x} {self}", self.0)
    }
}
