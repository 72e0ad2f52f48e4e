//! The run-time ABI's routines for copying and clearing memory, in place of the compiler's portable ones.
//!
//! Those take 30,000 more instructions in a busy tick. They neither move several registers at once, nor
//! know that a Cortex-M4 loads and stores a word at any address.

#![expect(unsafe_code, reason = "Rust would compile these loops into calls to themselves")]

// A copy takes its destination in r0, its source in r1 and its bytes in r2. A clear takes its bytes in r1.
// Each returns nothing, and may change r0 to r3 and r12. A name's 4 or 8 is the alignment of its addresses.
core::arch::global_asm!(
    r#"
    .pushsection .text.copying, "ax", %progbits
    .macro routine name
        .global __aeabi_\name
        .thumb_func
        __aeabi_\name:
    .endm

    @ Copying forwards is right unless the destination begins within the source.
    routine memmove
    routine memmove4
    routine memmove8
        subs r3, r0, r1
        cmp r3, r2
        bhs 2f
        b memmove

    routine memcpy4
    routine memcpy8
        cmp r2, #32
        blo 2f
        push {{r4-r9}}
    1:  ldmia r1!, {{r3-r9, r12}}
        stmia r0!, {{r3-r9, r12}}
        subs r2, #32
        cmp r2, #32
        bhs 1b
        pop {{r4-r9}}

    routine memcpy
    2:  subs r2, #16
        blo 4f
    3:  .rept 4
        ldr r3, [r1], #4
        str r3, [r0], #4
        .endr
        subs r2, #16
        bhs 3b
    4:  adds r2, #16
        beq 6f
    5:  ldrb r3, [r1], #1
        strb r3, [r0], #1
        subs r2, #1
        bne 5b
    6:  bx lr

    routine memclr4
    routine memclr8
        movs r2, #0
        movs r3, #0
        b 2f
    1:  .rept 8
        stmia r0!, {{r2, r3}}
        .endr
    2:  subs r1, #64
        bhs 1b
        adds r1, #64

    routine memclr
        movs r2, #0
        b 2f
    1:  .rept 4
        str r2, [r0], #4
        .endr
    2:  subs r1, #16
        bhs 1b
        adds r1, #16
        beq 4f
    3:  strb r2, [r0], #1
        subs r1, #1
        bne 3b
    4:  bx lr

    .purgem routine
    .popsection
    "#
);
