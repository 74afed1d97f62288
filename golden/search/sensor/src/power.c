#include "board.h"

/* 电量低于一成时进入休眠。 */
void sleep_if_battery_low(void) {
    if (battery_percent() < 10) board_sleep();
}

/* 定时喂狗，否则看门狗会让芯片复位。 */
void feed_watchdog(void) {
    board_write(WATCHDOG_RELOAD, 1);
}
