# Which of many changing keys is least. `winners` has two places for each key: place p holds the
# better of places 2p and 2p + 1 (the first, in a tie), and place count + i holds i. So place 1 holds the least of all.

cdef inline void start_tournament(const double* keys, Py_ssize_t* winners, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t place
    for place in range(count):
        winners[count + place] = place
    for place in range(count - 1, 0, -1):
        winners[place] = winners[2 * place + (keys[winners[2 * place + 1]] < keys[winners[2 * place]])]


cdef inline void change_key(
    double* keys, Py_ssize_t* winners, Py_ssize_t count, Py_ssize_t entry, double key
) noexcept nogil:
    """The winner so far stays in a register, and no branch is mispredicted."""
    cdef Py_ssize_t rival, place = count + entry
    cdef bint loses
    keys[entry] = key
    while place > 1:
        rival = winners[place ^ 1]
        loses = (keys[rival] < key) | ((keys[rival] == key) & place)
        entry, key = entry ^ (entry ^ rival) & -<Py_ssize_t> loses, min(key, keys[rival])
        place >>= 1
        winners[place] = entry
