/* An STM32F405RG. Uploads lie in flash sectors 5 and 6, so the image goes round them: the vector
   table is in sector 0, and all else in the 640K of sectors 7 to 11. */
MEMORY
{
  FLASH : ORIGIN = 0x08000000, LENGTH = 1024K
  /* The stack comes first, so that an overflow faults instead of running into the statics. */
  STACK : ORIGIN = 0x20000000, LENGTH = 40K
  /* The last 16K of the 128K of SRAM stand in for the uploads' sectors in QEMU. */
  RAM   : ORIGIN = 0x2000A000, LENGTH = 72K
}

_stext = 0x08060000;
_stack_start = ORIGIN(STACK) + LENGTH(STACK);
_stack_end = ORIGIN(STACK);
