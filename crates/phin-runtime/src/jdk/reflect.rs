//! `java.lang.reflect`.

super::library! {
    reflect_method = "java/lang/reflect/Method" {
        fields {
            HOLDER = "clazz", SLOT = "slot", NAME = "name", MODIFIERS = "modifiers", SIGNATURE = "signature",
            ANNOTATIONS = "annotations", PARAMETER_TYPES = "parameterTypes", EXCEPTION_TYPES = "exceptionTypes",
            PARAMETER_ANNOTATIONS = "parameterAnnotations", RETURN_TYPE = "returnType", DEFAULT = "annotationDefault",
        }
    }
    constructor = "java/lang/reflect/Constructor" {
        fields {
            HOLDER = "clazz", SLOT = "slot", MODIFIERS = "modifiers", SIGNATURE = "signature",
            ANNOTATIONS = "annotations", PARAMETER_TYPES = "parameterTypes", EXCEPTION_TYPES = "exceptionTypes",
            PARAMETER_ANNOTATIONS = "parameterAnnotations",
        }
    }
    field = "java/lang/reflect/Field" {
        fields {
            HOLDER = "clazz", SLOT = "slot", NAME = "name", MODIFIERS = "modifiers", SIGNATURE = "signature",
            ANNOTATIONS = "annotations", TYPE = "type", TRUSTED_FINAL = "trustedFinal",
        }
    }
    parameter = "java/lang/reflect/Parameter" {
        fields { NAME = "name", MODIFIERS = "modifiers", EXECUTABLE = "executable", INDEX = "index" }
    }
    record_component = "java/lang/reflect/RecordComponent" {
        fields {
            HOLDER = "clazz", NAME = "name", TYPE = "type", ACCESSOR = "accessor", SIGNATURE = "signature",
            ANNOTATIONS = "annotations", TYPE_ANNOTATIONS = "typeAnnotations",
        }
    }
    invocation_target = "java/lang/reflect/InvocationTargetException" {
        methods { NEW = "<init>" "(Ljava/lang/Throwable;)V" }
    }
    constant_pool = "jdk/internal/reflect/ConstantPool" or "sun/reflect/ConstantPool" {
        fields { OWNER = "constantPoolOop" }
    }
}
