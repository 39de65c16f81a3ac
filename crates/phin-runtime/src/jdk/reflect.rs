//! `java.lang.reflect`.

super::library! {
    reflect_method = "java/lang/reflect/Method" {
        fields { HOLDER = "clazz", SLOT = "slot" }
    }
    constructor = "java/lang/reflect/Constructor" {
        fields { HOLDER = "clazz", SLOT = "slot" }
    }
    field = "java/lang/reflect/Field" {
        fields { HOLDER = "clazz", SLOT = "slot" }
    }
}
