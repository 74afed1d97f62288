#include "thermometer.h"

// Converts a raw ADC reading to degrees Celsius.
float Thermometer::toCelsius(int raw) const {
    return raw * scale_ + offset_;
}

// Smooths out noise with a moving average.
float Thermometer::smooth(float sample) {
    average_ += (sample - average_) / 8;
    return average_;
}
