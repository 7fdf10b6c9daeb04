await fetch("a");
const a = window?.b;
const b = window.c ?? 1;
window.d ??= 1;
class E { #f() {} }
