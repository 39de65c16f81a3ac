//! `java.lang.invoke`.

super::library! {
    method_handle = "java/lang/invoke/MethodHandle" {
        fields { FORM = "form", TYPE = "type" }
    }
    lambda_form = "java/lang/invoke/LambdaForm" {
        fields { ENTRY = "vmentry" }
    }
    member_name = "java/lang/invoke/MemberName" {
        fields { CLASS_OBJECT = "clazz", NAME = "name", TYPE = "type", FLAGS = "flags", VM_TARGET = "vmTarget" }
    }
    method_type = "java/lang/invoke/MethodType" {
        fields { RETURN_TYPE = "rtype", PARAMETER_TYPES = "ptypes" }
    }
    call_site = "java/lang/invoke/CallSite" {
        fields { TARGET = "target" }
    }
    handle_linker = "java/lang/invoke/MethodHandleNatives" {
        methods {
            METHOD_TYPE = "findMethodHandleType", HANDLE_CONSTANT = "linkMethodHandleConstant", METHOD = "linkMethod",
            CALL_SITE = "linkCallSite", DYNAMIC_CONSTANT = "linkDynamicConstant",
        }
    }
}
