# Which of many changing keys is least. `winners` has two places for each key: place p holds the
# better of places 2p and 2p + 1, and place count + i holds i. So place 1 holds the least of all.

cdef inline void play(const double* keys, Py_ssize_t* winners, Py_ssize_t place) noexcept nogil:
    cdef Py_ssize_t first = winners[2 * place], second = winners[2 * place + 1]
    winners[place] = second if keys[second] < keys[first] else first


cdef inline void start_tournament(const double* keys, Py_ssize_t* winners, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t place
    for place in range(count):
        winners[count + place] = place
    for place in range(count - 1, 0, -1):
        play(keys, winners, place)


cdef inline void change_key(
    double* keys, Py_ssize_t* winners, Py_ssize_t count, Py_ssize_t entry, double key
) noexcept nogil:
    cdef Py_ssize_t place = (count + entry) // 2
    keys[entry] = key
    while place:
        play(keys, winners, place)
        place //= 2
